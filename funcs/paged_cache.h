// A paged cache and a step's tokens, as the op that writes the cache and the op that reads it see
// them.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/common/macros.h"
#include "phi/core/argument_checks.h"
#include "phi/primitives/aligned_vector.h"

namespace phi::funcs {

inline constexpr int kMostCachedHeadSize = 256;

// [token, head, size]
template <typename T>
struct TokenHeads {
  static TokenHeads Of(T* data, const DenseTensor& tensor) {
    const auto stride = [&](int axis) {
      return tensor.dims()[axis] == 1 ? 0 : tensor.strides()[axis];
    };
    return {data, stride(0), stride(1)};
  }

  HOSTDEVICE T* At(int64_t token, int head) const {
    return data + token * token_stride + head * head_stride;
  }
  bool IsAligned() const {
    return kps::IsAligned(data) && (token_stride | head_stride) % kps::kVectorWidth<T> == 0;
  }

  T* data;
  int64_t token_stride;
  int64_t head_stride;
};

// [page, place in the page, key head, size], with a contiguous last axis. `Byte` is char or const
// char, since the elements are either the kernel's or e4m3.
template <typename Byte>
struct PagedCache {
  static PagedCache Of(Byte* data, const DenseTensor& cache, const optional<DenseTensor>& scale) {
    const auto stride = [&](int axis) -> int64_t {
      return cache.dims()[axis] == 1 ? 0 : cache.strides()[axis] * SizeOf(cache.dtype());
    };
    return {data,
            stride(0),
            stride(1),
            stride(2),
            scale ? scale->data<float>() : nullptr,
            scale && scale->numel() > 1 ? 1 : 0};
  }

  HOSTDEVICE Byte* At(int64_t page, int64_t place, int head) const {
    return data + page * page_stride + place * place_stride + head * head_stride;
  }
  // An element of an e4m3 cache is the value divided by this.
  HOSTDEVICE float ScaleOf(int head) const { return scales ? scales[head * scale_stride] : 1; }
  bool IsAligned() const {
    return kps::IsAligned(data) &&
           (page_stride | place_stride | head_stride) % kps::kVectorBytes == 0;
  }

  Byte* data;
  int64_t page_stride;  // in bytes, like the next two
  int64_t place_stride;
  int64_t head_stride;
  const float* scales;
  int scale_stride;
};

// Of the page size, which is a power of two.
inline int PageShiftOf(const DenseTensor& cache) { return __builtin_ctzll(cache.dims()[1]); }

// Checks q [T, N, H], and the caches and scales that go with it.
PHI_API void CheckPagedCaches(const ArgumentChecks& check, const MetaTensor& q,
                              const MetaTensor& k_cache, const MetaTensor& v_cache,
                              const MetaTensor& k_scale, const MetaTensor& v_scale);

}  // namespace phi::funcs
