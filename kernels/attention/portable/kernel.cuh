// Attention for sm_80 and later, and for float32 everywhere. A block takes one job.
#pragma once

#include "kernels/attention/common/padding.h"
#include "kernels/attention/portable/slow_path.cuh"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/dynamic_shared.cuh"
#include "phi/primitives/wgmma.cuh"

namespace phi::attention::portable {

inline constexpr unsigned kPaddingBlocks = 1024;

// The tiles take under 99 KB, which every supported card can give a block.
template <typename Element, int kItsHead>
struct Plan {
  using T = Element;
  static constexpr int kHead = kItsHead;
  using Tiles = LoopTiles<T, kHead, 128 / sizeof(T)>;
  using Jobs = Schedule<kLoopQueries>;
  // As many as the main loop has the registers for. Left to itself, ptxas takes more for the slow
  // path.
  static constexpr int kBlocksPerSm = kHead > 64 ? 2 : 4;
};

// Not inlined, or values that it shares with the fast path would take that path's registers.
template <typename P>
__device__ __noinline__ void RedoJob(const Problem<typename P::T>& p,
                                     const typename P::Jobs& schedule, bool has_output_vectors) {
  AttendSlowly(p, schedule.JobOf(p, blockIdx.x), kps::DynamicShared<typename P::Tiles>(),
               has_output_vectors);
}

template <typename P>
__device__ void AttendToJob(const Problem<typename P::T>& p, const typename P::Jobs& schedule,
                            bool has_output_vectors) {
  const Job job = schedule.JobOf(p, blockIdx.x);
  if (!job.exists()) return;
  OnlineSoftmax<typename P::T, P::kHead> softmax;
  MainLoop</*kHidesNan=*/false>(p, job, kps::DynamicShared<typename P::Tiles>(), softmax,
                                [](auto& /*values*/, int /*first_key*/) {});
  const RowSet non_finite =
      Epilogue(p, job, job.first_query + kps::WarpId() * kWarpQueries, softmax, has_output_vectors);
  if (PHI_UNLIKELY(AnyInLoopWarps(non_finite != 0))) RedoJob<P>(p, schedule, has_output_vectors);
}

template <typename P>
__global__ __launch_bounds__(kLoopThreads, P::kBlocksPerSm) void Attention(
    const __grid_constant__ Problem<typename P::T> p,
    const __grid_constant__ typename P::Jobs schedule, bool has_output_vectors) {
  kps::WaitForPriorKernel();
  // Where there is wgmma, hopper/kernel.cuh has the 16-bit floats.
  if constexpr (!kps::kHasWgmma || sizeof(typename P::T) == 4) {
    if (blockIdx.x < schedule.count()) AttendToJob<P>(p, schedule, has_output_vectors);
    if (blockIdx.x < kPaddingBlocks) {
      FillPadding(p, static_cast<int>(blockIdx.x * kLoopThreads + threadIdx.x),
                  static_cast<int>(min(gridDim.x, kPaddingBlocks) * kLoopThreads));
    }
  }
}

template <typename P>
void Run(const GPUContext& ctx, const Problem<typename P::T>& p) {
  const typename P::Jobs schedule(p, ctx.GetSMCount() * P::kBlocksPerSm);
  Launch<Attention<P>>(ctx,
                       {std::max(schedule.count(), 1U), kLoopThreads, 1, sizeof(typename P::Tiles)},
                       p, schedule, HasOutputVectors(p));
}

}  // namespace phi::attention::portable
