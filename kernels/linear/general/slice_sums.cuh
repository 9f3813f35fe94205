// Adds up the slices' sums in order, through shared memory. Each warp has a place there, and works
// with the other crews' warps that have the same rows. The first crew ends up with the totals.
#pragma once

#include "kernels/linear/general/call.cuh"

namespace phi::linear::general {

template <int kTokens>
class SliceSums {
 public:
  using Sums = kps::Accumulator<kTokens>;

  __device__ SliceSums(const Tiling& tiling, uint32_t shared, int crew, int warp)
      : t_(tiling),
        first_(shared + tiling.sums_at + warp * kWarpBytes + kps::LaneId() * sizeof(Four)),
        crew_(crew),
        warp_(warp) {}

  // After the round that began with `first_slice`.
  __device__ __forceinline__ void Gather(int first_slice, Sums& sums) const {
    if (crew_ > 0) Store(crew_, sums);
    Sync();
    if (crew_ == 0) {
      // The first crew's own place has the total of the earlier rounds.
#pragma unroll 1
      for (int crew = first_slice > 0 ? 0 : 1; crew < t_.crews; ++crew) {
#pragma unroll
        for (int i = 0; i < Sums::kCount; i += 4) {
          const Four others = At(crew, i);
#pragma unroll
          for (int j = 0; j < 4; ++j) sums[i + j] = __fadd_rn(sums[i + j], others[j]);
        }
      }
      if (first_slice + t_.crews < t_.slices) Store(0, sums);
    }
    Sync();
  }

 private:
  using Four = AlignedVector<float, 4>;
  static constexpr int kWarpBytes = sizeof(Sums) * kps::kWarpSize;

  __device__ Four& At(int crew, int i) const {
    return SharedAt<Four>(first_ + crew * t_.crew_warps * kWarpBytes +
                          i * kps::kWarpSize * sizeof(float));
  }
  __device__ void Store(int crew, const Sums& sums) const {
#pragma unroll
    for (int i = 0; i < Sums::kCount; i += 4)
      At(crew, i) = {{sums[i], sums[i + 1], sums[i + 2], sums[i + 3]}};
  }
  __device__ void Sync() const {
    if (t_.crews == 1) return;
    asm volatile("bar.sync %0, %1;" ::"r"(kFirstSliceBarrier + warp_),
                 "r"(t_.crews * kps::kWarpSize)
                 : "memory");
  }

  const Tiling& t_;
  uint32_t first_;  // the lane's place in the first crew
  int crew_;
  int warp_;  // in its crew
};

}  // namespace phi::linear::general
