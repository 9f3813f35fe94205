// The launches, which depend on shapes alone. Each dtype has a file that instantiates this, so that
// they build side by side.
#pragma once

#include <algorithm>

#include "kernels/attention/paged/hopper.cuh"
#include "kernels/attention/paged/merge.cuh"
#include "kernels/attention/paged/portable.cuh"
#include "phi/core/launch.cuh"
#include "phi/funcs/for_range.h"

namespace phi::attention::paged {

struct ResetTickets {
  __device__ void operator()(size_t /*i*/) const { handover->next_ticket = 0; }

  Handover* handover;
};

template <typename P, auto kKernel, typename... More>
void Run(const GPUContext& ctx, const Problem<typename P::T>& p, const More&... more) {
  using T = typename P::T;
  const int64_t rows = int64_t{p.tokens} * p.heads;
  const int ratio = p.heads / p.key_heads;
  const ScratchLayout layout(rows, p.head_size, p.most_keys);
  const Allocator::AllocationPtr scratch = ctx.AllocScratch(layout.bytes());

  // No more blocks than there can be jobs, so that the next kernel finds SMs to start on.
  const int64_t most_jobs =
      layout.splits() * (rows / P::kRows + int64_t{p.key_heads} * std::max(p.sequences, 1));
  int blocks = static_cast<int>(
      std::min<int64_t>({most_jobs, ctx.GetSMCount() * P::kBlocksPerSm, kMostBlocks}));
  int team = std::min(kMostTeamBlocks, blocks);
  while (p.key_heads % team != 0) --team;
  blocks -= blocks % team;

  const auto are_vectors = [&](const auto& heads, int element_bytes, int64_t stride = 0) {
    return heads.IsAligned() && (p.head_size | stride) * element_bytes % kps::kVectorBytes == 0;
  };
  const int cache_bytes = p.is_e4m3 ? 1 : sizeof(T);
  Call<T> call{p, layout.At(scratch->ptr()), kps::Divider<uint32_t>(ratio),
               kps::Divider<uint32_t>(team), kps::Divider<uint64_t>(blocks / team),
               // Up to one wave of jobs gains nothing from tickets, and is spared their launch.
               /*takes_tickets=*/rows > int64_t{blocks} * P::kRows,
               /*stages_bias=*/P::kCanStageBias && p.dense.bias.query_stride == 0 &&
                   p.dense.bias.head_stride == 0,
               are_vectors(p.q, sizeof(T), p.dense.q_stride),
               are_vectors(p.k, cache_bytes) && are_vectors(p.v, cache_bytes),
               are_vectors(p.out, sizeof(T), p.dense.out_stride)};

  if (call.takes_tickets) funcs::ForRange(ctx, 1)(ResetTickets{call.scratch.handover});
  Launch<kKernel>(ctx, {blocks, P::kThreads, 1, sizeof(typename P::Shared)}, call, more...);
  // Enough warps for the rows of an average sequence, since any more only have to start and exit.
  const int usual_rows = numeric::DivUp(p.tokens, std::max(p.sequences, 1)) * ratio;
  const int blocks_each = std::clamp(numeric::DivUp(usual_rows, kMergeWarps), 1, kMostMergeBlocks);
  const auto merge = [&](auto padding) {
    Launch<MergeSplits<T, P::kHead, decltype(padding)>>(
        ctx, {blocks * blocks_each, kMergeWarps * kps::kWarpSize}, call,
        kps::Divider<uint32_t>(blocks_each), padding);
  };
  p.padding == nullptr ? merge(NoPadding()) : merge(*p.padding);
}

// False if the code that was loaded has no wgmma.
template <typename P>
bool RunOnHopper(const GPUContext& ctx, const Problem<typename P::T>& p) {
  if (MaxBlockThreads<hopper::Attention<P>>(ctx) < P::kThreads) return false;
  Run<P, hopper::Attention<P>>(ctx, p, hopper::MapCaches<P>(ctx.GetPlace().GetDeviceId(), p));
  return true;
}

template <int kHead, typename T>
void AttendWithHead(const GPUContext& ctx, const Problem<T>& p) {
  if constexpr (sizeof(T) == 2) {
    if (p.dense.bias.data == nullptr ? RunOnHopper<hopper::Plan<T, kHead, false>>(ctx, p)
                                     : RunOnHopper<hopper::Plan<T, kHead, true>>(ctx, p))
      return;
  }
  using P = portable::Plan<T, kHead>;
  Run<P, portable::Attention<P>>(ctx, p);
}

template <typename T>
void Attend(const GPUContext& ctx, const Problem<T>& problem) {
  const int head = PaddedHead(problem.head_size);
  if (head == 64) return AttendWithHead<64>(ctx, problem);
  if (head == 128) return AttendWithHead<128>(ctx, problem);
  AttendWithHead<256>(ctx, problem);
}

}  // namespace phi::attention::paged
