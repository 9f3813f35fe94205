// The steps by which a warp ranks its slots, and the scan of the table.
#pragma once

#include "kernels/moe/routing.h"
#include "phi/primitives/block.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::moe {

inline constexpr int kNoExpert = -1;

// Of the slots first + i * step. Those from `end` on have no expert.
template <typename T, int N>
__device__ void LoadExperts(const Routing<T>& routing, int64_t first, int step, int64_t end,
                            int (&experts)[N]) {
  const auto left = static_cast<int>(min(end - first, int64_t{INT32_MAX}));
  T ids[N];
#pragma unroll
  for (int i = 0; i < N; ++i) ids[i] = i * step < left ? routing.ids[first + i * step] : kNoExpert;
#pragma unroll
  for (int i = 0; i < N; ++i)
    experts[i] = routing.IsExpert(ids[i]) ? static_cast<int>(ids[i]) : kNoExpert;
}

// For each of a lane's experts, the lanes that hold the same. Unlike match.any, a vote for each bit
// takes the same time whatever the ids are.
template <int N>
__device__ void FindPeers(const int (&experts)[N], int64_t expert_count, uint32_t (&peers)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) peers[i] = kps::WarpBallot(experts[i] != kNoExpert);
  PHI_NO_UNROLL
  for (uint32_t bit = 1; bit < static_cast<uint32_t>(expert_count); bit *= 2) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const bool is_set = (experts[i] & bit) != 0;
      peers[i] &= kps::WarpBallot(is_set) ^ (is_set ? 0 : kps::kAllLanes);
    }
  }
}

// How many earlier slots, by the warp's own counters and then its lower lanes, have this expert.
// It counts the warp's 32 in.
template <typename Count>
__device__ Count TakeRank(Count* counters, int expert, uint32_t peers) {
  const Count before = expert == kNoExpert ? 0 : counters[expert];
  const int lower = __popc(peers & ((1U << kps::LaneId()) - 1));
  __syncwarp();
  if (expert != kNoExpert && lower == 0) counters[expert] = before + __popc(peers);
  __syncwarp();
  return before + lower;
}

// Turns an [experts, chunks] table of counts into those of the chunks before. A block takes a row.
template <typename T>
__global__ __launch_bounds__(kps::kMaxBlockThreads) void ScanTable(T* table, int64_t chunks,
                                                                   T* totals) {
  __shared__ kps::BlockCollectives::Storage storage;
  kps::BlockCollectives block(storage);
  T* row = table + blockIdx.x * chunks;
  kps::WaitForPriorKernel();

  uint64_t sum = 0;
  for (int64_t first = 0; first < chunks; first += blockDim.x) {
    const int64_t chunk = first + threadIdx.x;
    const auto [before, total] = block.ExclusiveSum(chunk < chunks ? row[chunk] : 0);
    if (chunk < chunks) row[chunk] = static_cast<T>(sum + before);
    sum += total;
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = static_cast<T>(sum);
}

}  // namespace phi::moe
