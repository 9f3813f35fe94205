// ReadData and WriteData for one thread's vector, on both backends. The tuned kernels call these
// forms, and Paddle's block-wide forms in data_movers.cuh are built on them.
//
//   const auto loaded = kps::ReadData<8>(x + i);  // starts one 16-byte load
//   auto values = loaded.Unpack();                // waits for it
//   kps::WriteData(out + i, values);
#pragma once

#include <cstdint>
#include <type_traits>

#include "phi/common/array.h"
#include "phi/primitives/aligned_vector.h"

#ifdef __CUDACC__
#include "phi/primitives/unaligned_load.cuh"
#endif

namespace phi::kps {

// What the caller knows about an address.
enum class Align : uint8_t {
  kVector,   // it is aligned to the vector, or to 16 bytes if the vector is longer
  kUnknown,  // it usually is, so a branch chooses between vector and element loads
  kElement,  // it seldom is, so the narrower loads are used with no branch
};

// N elements as the words that were loaded. Nothing waits for the loads until it is unpacked, so a
// thread can have several in flight. A value-initialised one holds zeros.
template <typename T, int N>
struct PackedVector {
  // The most elements that one access can move, and that divide N.
  static constexpr int kAccessWidth = (sizeof(T) & (sizeof(T) - 1)) != 0 ? 1
                                      : (N & -N) < kVectorWidth<T>       ? (N & -N)
                                                                         : kVectorWidth<T>;
  static constexpr int kAccesses = N / kAccessWidth;
  using Words = std::conditional_t<kAccessWidth == 1, T, Packed<T, kAccessWidth>>;
  using Elements = Array<T, kAccessWidth>;

  // Element i is element(i).
  template <typename Element>
  HOSTDEVICE PHI_ALWAYS_INLINE static PackedVector Of(Element element) {
    PackedVector packed;
    PHI_UNROLL
    for (int access = 0; access < kAccesses; ++access) {
      Elements values;
      PHI_UNROLL
      for (int i = 0; i < kAccessWidth; ++i) values[i] = element(access * kAccessWidth + i);
      packed.words[access] = detail::BitCast<Words>(values);
    }
    return packed;
  }

  // N must be a power of two.
  HOSTDEVICE auto Unpack() const { return detail::BitCast<AlignedVector<T, N>>(*this); }

  HOSTDEVICE PHI_ALWAYS_INLINE void UnpackTo(T* dst) const {
    PHI_UNROLL
    for (int i = 0; i < N; ++i)
      dst[i] = detail::BitCast<Elements>(words[i / kAccessWidth])[i % kAccessWidth];
  }

  Words words[kAccesses];
};

// Starts to load the N elements from `src`.
template <int N, Align kAlign = Align::kVector, Reuse kReuse = Reuse::kLikely, typename T>
HOSTDEVICE PHI_ALWAYS_INLINE PackedVector<T, N> ReadData(const T* src) {
  using Vector = PackedVector<T, N>;
  constexpr int kWidth = Vector::kAccessWidth;
  if constexpr (kWidth > 1 && kAlign != Align::kElement) {
    if (kAlign == Align::kVector || IsAligned(src, kWidth * sizeof(T))) {
      Vector packed;
      PHI_UNROLL
      for (int i = 0; i < Vector::kAccesses; ++i)
        packed.words[i] = details::LoadPacked<kWidth, kReuse>(src + i * kWidth);
      return packed;
    }
  }
#ifdef __CUDA_ARCH__
  if constexpr (kAlign == Align::kElement && N == kVectorWidth<T> && (N == 4 || N == 8))
    return {{LoadUnaligned(src)}};
  else
#endif
    return Vector::Of([&](int i) { return src[i]; });
}

// `dst` is aligned as for Align::kVector. For one that is not, see WarpStoreUnaligned.
template <Reuse kReuse = Reuse::kLikely, typename T, int N>
HOSTDEVICE PHI_ALWAYS_INLINE void WriteData(T* dst, const PackedVector<T, N>& src) {
  constexpr int kWidth = PackedVector<T, N>::kAccessWidth;
  PHI_UNROLL
  for (int i = 0; i < N / kWidth; ++i) {
    if constexpr (kWidth == 1) {
      dst[i] = src.words[i];
    } else {
      details::StorePacked<kWidth, kReuse>(dst + i * kWidth, src.words[i]);
    }
  }
}

template <Reuse kReuse = Reuse::kLikely, typename T, int N>
HOSTDEVICE PHI_ALWAYS_INLINE void WriteData(T* dst, const AlignedVector<T, N>& src) {
  WriteData<kReuse>(dst, detail::BitCast<PackedVector<T, N>>(src));
}

}  // namespace phi::kps
