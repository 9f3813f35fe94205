// The second kernel. It merges the partial results of the jobs that were cut, a warp to a row, and
// gives zeros to the tokens that are in no sequence.
#pragma once

#include "kernels/attention/common/padding.h"
#include "kernels/attention/paged/splits.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::attention::paged {

inline constexpr int kMergeWarps = 4;

// Lane i has split i of `count`, and gets the Merge that adds it to `whole` after those before it.
// Only the totals are a chain, so the rest is worked out side by side.
template <int kMost>
__device__ Merge MergeAcrossLanes(RowStats own, int count, RowStats* whole) {
  const int lane = kps::LaneId();
  const float so_far = kps::WarpInclusiveScan(fmaxf(own.maximum, whole->maximum),
                                              [](float a, float b) { return fmaxf(a, b); });
  const float of_lane_before = kps::WarpBroadcast(so_far, max(lane - 1, 0));
  RowStats before{lane == 0 ? whole->maximum : of_lane_before, whole->total};
  const Factors factors(before.maximum, own.maximum);
#pragma unroll
  for (int i = 0; i < kMost - 1; ++i) {
    if (i % 4 == 3 && i + 1 >= count) break;
    const float total =
        JoinTotals(before.total, kps::WarpBroadcast(factors.before, i),
                   kps::WarpBroadcast(own.total, i), kps::WarpBroadcast(factors.of_split, i));
    before.total = lane > i ? total : before.total;
  }
  const Merge merge(own, &before);
  *whole = kps::WarpBroadcast(before, count - 1);
  return merge;
}

template <typename T, int kHead>
__device__ void MergeRow(const Call<T>& p, const Job& job, int row) {
  constexpr int kColumns = kHead / kps::kWarpSize;
  constexpr int kAtOnce = kHead > 128 ? 8 : 16;  // splits whose loads are in flight together
  const int first_slot = job.first_slot + row * job.splits, column = kps::LaneId() * kColumns;
  RowStats whole;
  float means[kColumns] = {};
#pragma unroll 1
  for (int first = 0; first < job.splits; first += kAtOnce) {
    const int count = min(job.splits - first, kAtOnce);
    // Past the last, a split is empty, which keeps branches out of the chain.
    RowStats own;
    if (kps::LaneId() < count) {
      const auto stats =
          kps::ReadData<2>(p.scratch.stats + 2 * (first_slot + first + kps::LaneId()));
      own = {stats.Unpack()[0], stats.Unpack()[1]};
    }
    kps::PackedVector<float, kColumns> sums[kAtOnce] = {};
    const float* first_sums = p.scratch.sums + (first_slot + first) * kHead + column;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      if (i < count) sums[i] = kps::ReadData<kColumns>(first_sums + i * kHead);
    }
    const Merge merges = MergeAcrossLanes<kAtOnce>(own, count, &whole);
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      if (i % 4 == 0 && i >= count) break;
      const Merge merge = merges.Of(i);
#pragma unroll
      for (int j = 0; j < kColumns; ++j) means[j] = merge(means[j], sums[i].Unpack()[j]);
    }
  }

  float taint = 0;
#pragma unroll
  for (const float mean : means) taint = Taint(taint, mean);
  const auto at = p.TokenAndHead(job, row);
  const RowEnd<T> end(p, job.key_head, at[1], whole, kps::WarpBallot(taint != 0) == 0 ? 0 : NAN);
  if (p.lse != nullptr && column == 0) p.LseAt(job, at) = end.lse();
#pragma unroll
  for (int j = 0; j < kColumns; ++j) {
    if (column + j < p.head_size) p.OutputAt(job, at)[column + j] = static_cast<T>(end(means[j]));
  }
}

template <typename T>
__device__ void ClearTokensOutside(const Call<T>& p, int first_token, int end_token) {
  const int before = first_token * p.heads, inside = (end_token - first_token) * p.heads;
  const int warps = static_cast<int>(gridDim.x) * kMergeWarps;
#pragma unroll 1
  for (int i = static_cast<int>(blockIdx.x) * kMergeWarps + kps::WarpId();
       i < p.tokens * p.heads - inside; i += warps) {
    const int row = i < before ? i : i + inside;
    T* out = p.out.At(row / p.heads, row % p.heads);
#pragma unroll 1
    for (int column = kps::LaneId(); column < p.head_size; column += kps::kWarpSize)
      out[column] = T{};
    if (p.lse != nullptr && kps::LaneId() == 0) p.lse[row] = -INFINITY;
  }
}

struct NoPadding {};

// Each block of the first kernel has `blocks_each` of these. A dense call's `padding` is its own
// Problem.
template <typename T, int kHead, typename Padding>
__global__ __launch_bounds__(kMergeWarps* kps::kWarpSize) void MergeSplits(
    const __grid_constant__ Call<T> p, kps::Divider<uint32_t> blocks_each,
    const __grid_constant__ Padding padding) {
  const auto job_and_part = blocks_each.Divmod(blockIdx.x);
  // Both kernels of a small call leave most SMs free, where the next one can get ready.
  kps::LetNextKernelStart();
  kps::WarmArgument(p);
  kps::WaitForPriorKernel();
  const Handover& handover = *p.scratch.handover;
  const int first_token = handover.first_token, end_token = handover.end_token;
  const Job job = handover.cut_jobs[job_and_part[0]];
#pragma unroll 1
  for (int row = static_cast<int>(job_and_part[1]) * kMergeWarps + kps::WarpId(); row < job.rows;
       row += static_cast<int>(blocks_each.divisor) * kMergeWarps)
    MergeRow<T, kHead>(p, job, row);
  if constexpr (std::is_same_v<Padding, NoPadding>) {
    if (!p.is_dense) ClearTokensOutside(p, first_token, end_token);
  } else {
    FillPadding(padding, static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x),
                static_cast<int>(gridDim.x * blockDim.x));
  }
}

}  // namespace phi::attention::paged
