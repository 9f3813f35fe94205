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
template <typename Element, int kItsHead, int kItsStrips>
struct Plan {
  using T = Element;
  static constexpr int kHead = kItsHead;
  static constexpr int kStrips = kItsStrips;
  static constexpr int kKeys = 128 / sizeof(T);
  using Tiles = LoopTiles<T, kHead, kKeys, kStrips>;
  using Jobs = Schedule<Tiles::kQueries>;
  // As many as the main loop has the registers for. Left to itself, ptxas takes more for the slow
  // path.
  static constexpr int kBlocksPerSm = kHead > 64 || kStrips == 2
                                          ? 2
                                          : (kHead == 64 && sizeof(T) == 2 ? 3 : 4);
};

// Not inlined, or values that it shares with the fast path would take that path's registers.
template <typename P>
__device__ __noinline__ void RedoJob(const Problem<typename P::T>& p,
                                     const typename P::Jobs& schedule, bool has_output_vectors) {
  using Tiles = LoopTiles<typename P::T, P::kHead, P::kKeys>;
  Job job = schedule.JobOf(p, blockIdx.x);
#pragma unroll 1
  for (int part = 0; part < P::kStrips; ++part, job.first_query += Tiles::kQueries)
    AttendSlowly(p, job, kps::DynamicShared<Tiles>(), has_output_vectors);
}

template <typename P>
__device__ void AttendToJob(const Problem<typename P::T>& p, const typename P::Jobs& schedule,
                            bool has_output_vectors) {
  const Job job = schedule.JobOf(p, blockIdx.x);
  if (!job.exists()) return;
  OnlineSoftmax<typename P::T, P::kHead> softmax[P::kStrips];
  MainLoop</*kHidesNan=*/false>(p, job, kps::DynamicShared<typename P::Tiles>(), softmax,
                                [](auto& /*values*/, int /*first_key*/) {});
  RowSet non_finite = 0;
#pragma unroll
  for (int strip = 0; strip < P::kStrips; ++strip) {
    const int first_query = job.first_query + (kps::WarpId() * P::kStrips + strip) * kWarpQueries;
    non_finite |= Epilogue(p, job, first_query, softmax[strip], has_output_vectors);
  }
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
void RunPlan(const GPUContext& ctx, const Problem<typename P::T>& p) {
  const typename P::Jobs schedule(p, ctx.GetSMCount() * P::kBlocksPerSm);
  Launch<Attention<P>>(ctx,
                       {std::max(schedule.count(), 1U), kLoopThreads, 1, sizeof(typename P::Tiles)},
                       p, schedule, HasOutputVectors(p));
}

template <int kHead, typename T>
void Run(const GPUContext& ctx, const Problem<T>& p) {
  using Usual = Plan<T, kHead, 1>;
  if constexpr (kHead <= 64 && sizeof(T) == 2) {
    // Twice the queries in a job, if they still fill the card and add little padding.
    using Tall = Plan<T, kHead, 2>;
    const int64_t tall_jobs = numeric::DivUp(p.queries.longest, Tall::Tiles::kQueries);
    const int64_t usual_jobs = numeric::DivUp(p.queries.longest, Usual::Tiles::kQueries);
    if (p.queries.offsets == nullptr && 5 * tall_jobs <= 3 * usual_jobs &&
        tall_jobs * p.heads * p.batch >= ctx.GetSMCount() * Tall::kBlocksPerSm)
      return RunPlan<Tall>(ctx, p);
  }
  RunPlan<Usual>(ctx, p);
}

}  // namespace phi::attention::portable
