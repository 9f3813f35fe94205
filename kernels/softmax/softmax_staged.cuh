// Softmax of long rows on Hopper. A team of blocks copies a row into shared memory, which keeps far
// more loads in flight than registers can, and makes its three passes there.
//
// Vectors follow the alignment of memory, not the row's first element, so nothing is shifted on the
// way in or out. That changes no result, since the maximum and the fixed-point total are the same
// in any order.
#pragma once

#include <algorithm>

#include "kernels/softmax/softmax_rows.h"
#include "phi/core/launch.cuh"
#include "phi/primitives/bulk_copy.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/dynamic_shared.cuh"
#include "phi/primitives/fixed_point_sum.cuh"
#include "phi/primitives/reduce_team.cuh"
#include "phi/primitives/unaligned_store.cuh"

namespace phi::softmax {

using tuning::kStagedBytes;
using tuning::kStagedThreads;

template <typename T>
__global__ __launch_bounds__(kStagedThreads) void SoftmaxStaged(const SoftmaxRows<T> rows) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  using Rows = SoftmaxRows<T>;
  constexpr int kWidth = kps::kVectorWidth<T>;
  constexpr int kMostWarps = kps::kMostClusterBlocks * kStagedThreads / kps::kWarpSize;
  extern __shared__ uint4 staged[];
  __shared__ kps::Team::Storage team_storage;
  __shared__ kps::TeamInbox<kMostWarps> inbox;
  __shared__ uint64_t arrival;
  static_assert(tuning::kMostStagedBytes<T> + sizeof(inbox) + 1024 <= kps::kMostSharedBytes);

  // The block has `count` whole vectors from column `first`. The few elements around the row's
  // whole vectors go one to a thread.
  const int width = static_cast<int>(rows.width);
  const T* x = rows.x[kps::Team::id()];
  T* out = rows.out + kps::Team::id() * rows.width;
  const auto split = kps::VectorSplit<kWidth>::AtBoundaries(x, width);
  const int share = numeric::DivUp(split.vectors, kps::Team::size());
  const int count = min(share, split.vectors - kps::Team::rank() * share);
  const int first = split.VectorStart(kps::Team::rank() * share);
  const int loose = split.LooseIndex(threadIdx.x);
  const bool has_loose = kps::Team::rank() == 0 && split.HasLoose(threadIdx.x);

  const kps::Mbarrier filled{kps::SharedAddress(&arrival)};
  if (threadIdx.x == 0) filled.Init(1);
  __syncthreads();
  kps::WaitForPriorKernel();
  if (threadIdx.x == 0) kps::BulkCopy(staged, x + first, count * kps::kVectorBytes, filled);
  const float loose_value = has_loose ? static_cast<float>(x[loose]) : -INFINITY;
  kps::Team team(team_storage);
  const kps::TeamWarps<kMostWarps> all_warps{team, inbox};
  filled.Wait(0);
  const auto load = [&](int i) {
    return kps::ConvertVector<float>(phi::detail::BitCast<AlignedVector<T, kWidth>>(staged[i]));
  };

  float largest = loose_value;
#pragma unroll 2
  for (int i = threadIdx.x; i < count; i += kStagedThreads) {
    for (const float value : load(i).val) largest = kps::MaxFunctor<float>()(largest, value);
  }
  // Here a NaN has to win.
  const uint64_t key = kps::WarpMax(isnan(largest) ? ~0U : kps::OrderKey(largest));
  largest = kps::FromOrderKey(kps::Reduce(all_warps, key, kps::MaxFunctor<uint64_t>()));

  constexpr int kMostVectors = tuning::kMostStagedBytes<T> / kps::kVectorBytes;
  static_assert(numeric::DivUp(kMostVectors, kStagedThreads) * kWidth <
                kps::WarpFixedPointSum::kMaxValues);
  const float loose_power = Rows::Exp(loose_value - largest);
  kps::WarpFixedPointSum sum;
  sum.Add(loose_power);
#pragma unroll 2
  for (int i = threadIdx.x; i < count; i += kStagedThreads) {
    auto values = load(i);
    for (float& value : values.val) sum.Add(value = Rows::Exp(value - largest));
    if constexpr (sizeof(T) == 4) staged[i] = phi::detail::BitCast<uint4>(values);
  }
  const uint64_t total = kps::Reduce(all_warps, sum.Total(), kps::AddFunctor<uint64_t>());
  const float scale = isfinite(largest) ? 1 / (sum.kUnit * total) : NAN;

  if (has_loose) out[loose] = static_cast<T>(loose_power * scale);
  const auto result = [&](int i) {
    auto values = load(i);
    // Powers were kept if they fitted in the place of x.
    for (float& value : values.val)
      value = scale * (sizeof(T) == 4 ? value : Rows::Exp(value - largest));
    return kps::ConvertVector<T>(values);
  };
  if (kps::IsAligned(out + first)) {
#pragma unroll 2
    for (int i = threadIdx.x; i < count; i += kStagedThreads)
      kps::WriteData(out + first + i * kWidth, result(i));
  } else {
    for (int i = threadIdx.x; i - kps::LaneId() < count; i += kStagedThreads)
      kps::WarpStoreUnaligned(out + first + i * kWidth,
                              i < count ? result(i) : decltype(result(0)){}, count - i);
  }
#endif
}

// False for rows that are short enough for one block's registers, or too long for a cluster.
template <typename T>
bool LaunchStaged(const GPUContext& ctx, int64_t row_count, const SoftmaxRows<T>& rows) {
  const int64_t bytes = rows.width * sizeof(T);
  if (bytes <= tuning::kMostBytesInRegisters) return false;
  const int most_blocks = MaxClusterBlocks<SoftmaxStaged<T>, kStagedThreads, kStagedBytes>(ctx);
  int blocks = 1;
  while (blocks <= most_blocks && blocks * kStagedBytes < bytes) blocks *= 2;
  if (most_blocks == 1 || blocks > most_blocks) return false;
  while (2 * blocks <= std::min<int64_t>(most_blocks, ctx.GetSMCount() / row_count) &&
         bytes / blocks > kStagedThreads * tuning::kFewestStagedVectors * kps::kVectorBytes) {
    blocks *= 2;
  }
  int staged_bytes = kStagedBytes;
  if (blocks > kps::kPortableClusterBlocks && row_count * blocks > ctx.GetSMCount() &&
      bytes <= kps::kPortableClusterBlocks * tuning::kMostStagedBytes<T>) {
    blocks = kps::kPortableClusterBlocks;
    staged_bytes = tuning::kMostStagedBytes<T>;
  }
  Launch<SoftmaxStaged<T>>(ctx, {row_count * blocks, kStagedThreads, blocks, staged_bytes}, rows);
  return true;
}

}  // namespace phi::softmax
