// A lower bound that at least k of a row's tokens reach, and seldom many more. The tokens are dealt
// into classes, and k classes have a maximum that reaches it. Neighbouring tokens fall into
// different classes, since a vocabulary tends to have its likely tokens together.
#pragma once

#include "kernels/sampling/common/team_row.cuh"

namespace phi::sampling {

class TopKBound {
  static constexpr int kClassesPerWarp = 256;
  static constexpr int kMostClasses = 2048;
  using Keys = AlignedVector<uint32_t, 4>;

 public:
  struct Storage {
    Keys own[kMostClasses / 4];
    Keys all[kMostClasses / 4];
  };

  // It needs no k, so it can precede the wait for the prior kernel. It ends with a barrier.
  __device__ static void Prepare(Storage& storage) {
    for (int i = threadIdx.x; i * 4 * kps::Team::size() < kMostClasses; i += blockDim.x)
      storage.own[i] = {};
    __syncthreads();
  }

  __device__ TopKBound(Storage& storage, int k)
      : storage_(storage),
        k_(k),
        classes_(k <= 0 || k > kMostClasses
                     ? 0
                     : min(max(4 << kps::Log2(k), kClassesPerWarp), kMostClasses)),
        own_classes_(classes_ >> kps::Log2(kps::Team::size())) {}

  // Each lane's maximum in its warp's span number `turn`.
  __device__ void Add(int turn, float max) {
    if (classes_ == 0) return;
    const int own = (turn * blockDim.x + threadIdx.x) & (own_classes_ - 1);
    atomicMax(&storage_.own[own / 4][own % 4], kps::OrderKey(max));
  }

  // After a barrier. Returns how many messages each block gets.
  __device__ int Send(const kps::Team& team) const {
    for (int i = threadIdx.x; i < classes_ / 4; i += blockDim.x) {
      const int own = i >> kps::Log2(team.size());
      team.Send(i & (team.size() - 1), &storage_.all[team.rank() * own_classes_ / 4 + own],
                storage_.own[own]);
    }
    return classes_ / 4;
  }

  // After that exchange. Every thread of the block must call it. NaN if there is no such value.
  __device__ float Find(kps::BlockCollectives& block, float best) const {
    const int warps = classes_ / kClassesPerWarp;
    uint32_t bound = UINT32_MAX;
    for (int warp = kps::WarpId(); warp < warps; warp += kps::WarpCount()) {
      const int first = kps::LaneId() * warps + warp;
      bound = min(bound, WarpKeyReachedBy((k_ + warps - 1) >> kps::Log2(warps),
                                          kps::OrderKey(best) + 1, storage_.all[first],
                                          storage_.all[first + warps * kps::kWarpSize]));
    }
    return kps::FromOrderKey(~block.Max(~bound));  // UINT32_MAX is a NaN too
  }

 private:
  // By `quota` of the warp's keys, or a few more. If there are too few, it is that of NaN.
  __device__ static uint32_t WarpKeyReachedBy(uint32_t quota, uint32_t unreached, Keys a, Keys b) {
    if (quota > kClassesPerWarp) return 0;
    uint32_t reached = UINT32_MAX;
#pragma unroll
    for (int i = 0; i < 4; ++i) reached = min(reached, min(a[i], b[i]));
    reached = ~kps::WarpMax(~reached);
    // Closer keys than this are ties in a 16-bit float.
    while (unreached - reached > 1U << 12) {
      const uint32_t middle = reached + (unreached - reached) / 2;
      uint32_t votes = 0;
#pragma unroll
      for (int i = 0; i < 4; ++i)
        votes |= (a[i] >= middle ? 1 << i : 0) | (b[i] >= middle ? 16 << i : 0);
      const uint32_t count = kps::WarpSum(static_cast<uint32_t>(__popc(votes)));
      (count >= quota ? reached : unreached) = middle;
      if (count - quota <= quota / 8) break;
    }
    return reached;
  }

  Storage& storage_;
  const uint32_t k_;
  const int classes_;  // a power of two, or 0
  const int own_classes_;
};

}  // namespace phi::sampling
