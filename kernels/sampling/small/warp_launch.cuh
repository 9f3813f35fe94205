// For many rows of a small vocabulary, a warp takes each row. A team would spend its time on
// barriers.
#pragma once

#include <algorithm>

#include "kernels/sampling/common/nucleus.h"
#include "kernels/sampling/common/rows.h"
#include "kernels/sampling/small/warp_row.cuh"
#include "kernels/sampling/tuning.h"
#include "phi/core/launch.cuh"
#include "phi/core/logging.h"
#include "phi/primitives/dynamic_shared.cuh"

namespace phi::sampling {

inline constexpr int kWarpRowThreads = 128;

template <typename T>
bool SuitsWarps(const GPUContext& ctx, const Rows<T>& x) {
  const bool are_many = x.count > int64_t{tuning::kWarpRowsPerSm} * ctx.GetSMCount();
  return x.vocabulary <= (are_many ? tuning::kMostWarpTokens : tuning::kMostWarpTokensForFewRows);
}

// Runs kKernel(call), which calls ForEachWarpRow(call.x, ...).
template <auto kKernel, typename Call>
void LaunchWarps(const GPUContext& ctx, const char* op, const Call& call) {
  VLOG(3) << op << " variant: a warp per row";
  const int64_t blocks = std::min(numeric::DivUp(call.x.count, kWarpRowThreads / kps::kWarpSize),
                                  int64_t{tuning::kWarpRowBlocksPerSm} * ctx.GetSMCount());
  const int bytes = kWarpRowThreads * WarpRow::ShareOf(call.x.vocabulary) * sizeof(float);
  Launch<kKernel>(ctx, {blocks, kWarpRowThreads, 1, bytes}, call);
}

// Calls visit(row, its index) for this warp's rows.
template <typename T, typename Visit>
__device__ void ForEachWarpRow(const Rows<T>& x, Visit visit) {
  float* values = &kps::DynamicShared<float>() +
                  kps::WarpId() * kps::kWarpSize * WarpRow::ShareOf(x.vocabulary);
  const int64_t warps = int64_t{gridDim.x} * kps::WarpCount();
  for (int64_t index = blockIdx.x * kps::WarpCount() + kps::WarpId(); index < x.count;
       index += warps) {
    visit(WarpRow(values, x[index], x.vocabulary), index);
  }
}

// The procedure's bits_for. Lane i makes those of round i, so all rounds cost as much as one.
__device__ inline auto WarpBitsFor(const RowRandomness& randomness) {
  static_assert(kMaxRejections < kps::kWarpSize);
  return [own = randomness(kps::LaneId())](int round) { return kps::WarpBroadcast(own, round); };
}

}  // namespace phi::sampling
