// A warpgroup's sums have a token in each column, so a lane's neighbouring values are a row of
// `out` apart. For large tiles, stmatrix transposes them into shared memory, and they leave in
// whole vectors. The residual comes the opposite way, so that it is added before the rounding.
#pragma once

#include "kernels/linear/epilogue.cuh"
#include "kernels/linear/layout.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/wgmma.cuh"

namespace phi::linear {

template <typename T>
using Staging = kps::SharedTile<T, kStagedTokens, kps::kWarpgroupRows>;

template <typename T>
bool CanBeStaged(const Outputs<T>& p) {
  const auto has_vectors = [](const FloatRows<T>& rows) {
    return !rows.is_float32 && kps::IsAligned(rows.data) && rows.stride % kps::kVectorWidth<T> == 0;
  };
  return p.outputs % kps::kVectorWidth<T> == 0 && has_vectors(p.out) && has_vectors(p.residual);
}

template <typename T, int kTokens>
class StagedStore {
 public:
  // It begins to load the residual, so a caller with registers to spare makes it before the main
  // loop.
  __device__ StagedStore(const Outputs<T>& p, const Tile& tile, int group, bool is_used)
      : p_(p), group_(group) {
    // Of gated rows, every second 8 are ups, and have no results of their own.
    const bool is_gated = IsGated(p.activation);
    const int row = group * kps::kWarpgroupRows + Column();
    output_ = tile.first_output + (is_gated ? row / 2 : row);
    token_ = tile.first_token + FirstRow();
    tokens_ =
        output_ >= tile.first_stored && output_ < tile.end_output && !(is_gated && row % 16 != 0)
            ? tile.end_token - token_
            : 0;
    if (!is_used || p.residual.data == nullptr) return;
#pragma unroll
    for (int i = 0; i < kVectors; ++i)
      residuals_[i] =
          i * kRowsAtOnce < tokens_ ? kps::ReadData<kWidth>(At(p.residual, i)) : Vector{};
  }

  __device__ void operator()(kps::Accumulator<kTokens>& sums, Staging<T>& staging) const {
    constexpr int kParts = kStagedTokens / 16;  // of the sums, and also vectors of a thread
    const int column = kps::WarpId() % 4 * 16;
    const auto own = [&](int i) -> Vector& {
      return *reinterpret_cast<Vector*>(staging.At(FirstRow() + i * kRowsAtOnce, Column()));
    };
#pragma unroll
    for (int first = 0; first < kVectors; first += kParts) {
      if (p_.residual.data != nullptr) {
#pragma unroll
        for (int i = 0; i < kParts; ++i) own(i) = residuals_[first + i];
      }
      kps::SyncWarpgroup(1 + group_);
      if (p_.residual.data != nullptr) {
#pragma unroll
        for (int i = 0; i < kParts; ++i) {
          const auto residuals = kps::ConvertVector<float>(detail::BitCast<AlignedVector<T, 8>>(
              kps::LoadTransposedFragment(staging, 16 * i, column)));
#pragma unroll
          for (int j = 0; j < 8; ++j)
            sums[8 * (first + i) + j] = __fadd_rn(sums[8 * (first + i) + j], residuals[j]);
        }
      }
#pragma unroll
      for (int i = 0; i < kParts; ++i)
        kps::StoreTransposedFragment(staging, 16 * i, column, kps::ToFragment<T>(sums, first + i));
      kps::SyncWarpgroup(1 + group_);
#pragma unroll
      for (int i = 0; i < kParts; ++i) {
        const Vector results = own(i);
        if ((first + i) * kRowsAtOnce < tokens_) kps::WriteData(At(p_.out, first + i), results);
      }
    }
  }

 private:
  static constexpr int kWidth = kps::kVectorWidth<T>;
  static constexpr int kRowsAtOnce = 16;  // 8 threads take a token's 64 values
  static constexpr int kVectors = kTokens / kRowsAtOnce;
  using Vector = kps::PackedVector<T, kWidth>;

  __device__ static int FirstRow() {
    return static_cast<int>(threadIdx.x % kps::kWarpgroupSize / 8);
  }
  __device__ static int Column() { return static_cast<int>(threadIdx.x % 8 * kWidth); }
  __device__ T* At(const FloatRows<T>& rows, int i) const {
    return static_cast<T*>(rows.data) + token_ * rows.stride + output_ +
           i * kRowsAtOnce * rows.stride;
  }

  const Outputs<T>& p_;
  int group_;
  int output_;
  int token_;
  int tokens_;  // from token_ on, that this thread stores
  Vector residuals_[kVectors];
};

}  // namespace phi::linear
