// Attention on Hopper, for float16 and bfloat16. The kernel is persistent and warp-specialised:
// blocks stay resident and take jobs in turn, and in each, one warpgroup produces tiles while the
// others consume them.
//
//   producer warpgroup         shared memory             2 to 4 consumer warpgroups, of 64 queries
//   (producer.cuh)             (Stages, plan.cuh)        (consumer.cuh)
//
//   warp 0 --- TMA --------->  ring of Q tiles -------+
//   warp 1 --- TMA --------->  ring of K tiles -------+-> S = Q . K^T                  wgmma
//   warp 3 --- TMA or loads -> the K ring's bias ---------> S = scale * S + bias, masked
//                                                          P = 2^(S - running maximum)
//   warp 2 --- TMA --------->  ring of V tiles -----------> O += P . V                 wgmma
//                                                          ... the next tile of keys ...
//                                                          epilogue: O / row sum -> global memory
//
// Each stage of a ring has two mbarriers. The producer waits for "empty" and arrives on "full", and
// the consumers do the reverse. So the producer runs ahead by a ring's length, also into the next
// job.
//
// Where registers allow, a consumer begins two products before it waits for either:
//
//   tensor cores   | S(i)  | O += P(i-1) . V(i-1) |              | S(i+1) | ...
//   other units            | scale, bias and mask | softmax P(i) |
//
// A job whose output is not finite is done again at the end, by portable/slow_path.cuh.
#pragma once

#include "kernels/attention/common/padding.h"
#include "kernels/attention/hopper/consumer.cuh"
#include "kernels/attention/hopper/producer.cuh"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/dynamic_shared.cuh"

namespace phi::attention::hopper {

// Code for any other architecture is empty, and tells the host so by its limit of one thread.
template <typename P>
__global__ __launch_bounds__(kps::kHasWgmma ? P::kThreads : 1, P::kBlocksPerSm) void Attention(
    const __grid_constant__ Arguments<P> arguments) {
  if constexpr (kps::kHasWgmma) {
    auto& stages = kps::DynamicShared<Stages<P>>();
    constexpr int kConsumerWarps = P::kQueries / kWarpQueries;
    const int warp = kps::WarpBroadcast(kps::WarpId(), 0);  // so it is known to be uniform
    if (kps::LaneId() == 0) {
      if (warp == 0) stages.q_ring.Init(1, kConsumerWarps);
      if (warp == 1) stages.k_ring.Init(P::kBias == BiasKind::kNone ? 1 : 2, kConsumerWarps);
      if (warp == 2) stages.v_ring.Init(1, kConsumerWarps);
      if (warp < P::kGroups) stages.non_finite_jobs[warp] = 0;
      if (warp >= kConsumerWarps && arguments.has_map[warp - kConsumerWarps])
        arguments.maps[warp - kConsumerWarps].Prefetch();
    }
    if (warp == 3) kps::WarmArgument(arguments.problem);
    if (warp == 4) kps::WarmArgument(arguments.schedule);
    if (warp >= kConsumerWarps)
      Producer<P>(arguments, stages).PrefetchFirstTile(warp - kConsumerWarps);
    __syncthreads();
    kps::WaitForPriorKernel();

    // In this order the redo comes last in the code, and not between the two roles' loops.
    if (warp < kConsumerWarps) {
      kps::GrowRegistersTo<P::kRegisters>();
      constexpr int kThreads = kConsumerWarps * kps::kWarpSize;
      FillPadding(arguments.problem, static_cast<int>(blockIdx.x * kThreads + threadIdx.x),
                  static_cast<int>(gridDim.x * kThreads));
      Consumer<P>(arguments, stages, warp).Run();
    } else {
      kps::ShrinkRegistersTo<P::kProducerRegisters>();
      Producer<P>(arguments, stages).Run(warp - kConsumerWarps);
    }
  }
}

// False if the code that was loaded has no wgmma.
template <typename P>
bool Run(const GPUContext& ctx, const Problem<typename P::T>& p) {
  if (MaxBlockThreads<Attention<P>>(ctx) < P::kThreads) return false;
  const Schedule<P::kQueries> schedule(p, ctx.GetSMCount() * P::kBlocksPerSm);
  Arguments<P> arguments{{}, p, schedule, {}, HasOutputVectors(p)};
  MapOperands(ctx.GetPlace().GetDeviceId(), &arguments);
  static_assert((sizeof(Stages<P>) + 1024) * P::kBlocksPerSm <= 228 * 1024);
  Launch<Attention<P>>(ctx, {schedule.blocks(), P::kThreads, 1, sizeof(Stages<P>)}, arguments);
  return true;
}

}  // namespace phi::attention::hopper
