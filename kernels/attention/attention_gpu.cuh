// Chooses a kernel. Each dtype has a file that instantiates this, so that they build side by side.
#pragma once

#include "kernels/attention/as_paged.h"
#include "kernels/attention/hopper/kernel.cuh"
#include "kernels/attention/portable/kernel.cuh"

namespace phi::attention {
namespace hopper {

// The scores that the busiest SM works out, with all padding, if the sequences are equally long.
template <typename P>
double ScoresOfAnSm(const GPUContext& ctx, const Problem<typename P::T>& p) {
  const int64_t jobs = int64_t{numeric::DivUp(p.queries.longest, P::kQueries)} * p.heads * p.batch;
  return 1.0 * numeric::DivUp(jobs, ctx.GetSMCount()) * P::kQueries *
         numeric::DivUp(p.keys.longest, P::kKeys) * P::kKeys;
}

template <typename T, int kHead, BiasKind kBias>
bool RunWithBias(const GPUContext& ctx, const Problem<T>& p) {
  using Usual = Plan<T, kHead, kBias>;
  if constexpr (kHead == 64 && kBias != BiasKind::kFull) {
    using Three = Plan<T, kHead, kBias, Shape::kThreeGroups>;
    using Four = Plan<T, kHead, kBias, Shape::kFourGroups>;
    if (p.keys.longest > 2 * Usual::kKeys && p.queries.offsets == nullptr && !p.is_causal) {
      // Larger jobs take less time for each score, but may pad more and share out less evenly.
      const double usual = ScoresOfAnSm<Usual>(ctx, p);
      const double three = kLargeJobCost * ScoresOfAnSm<Three>(ctx, p);
      const double four = kLargeJobCost * ScoresOfAnSm<Four>(ctx, p);
      if (four < std::min(usual, three)) return Run<Four>(ctx, p);
      if (three < usual) return Run<Three>(ctx, p);
    }
  } else if constexpr (kHead == 128 && kBias != BiasKind::kFull) {
    if constexpr (kBias == BiasKind::kNone) {
      if (p.is_causal) return Run<Plan<T, kHead, kBias, Shape::kCausal>>(ctx, p);
    }
    using Two = Plan<T, kHead, kBias, Shape::kTwoGroups>;
    if (ScoresOfAnSm<Two>(ctx, p) < kLargeJobCost * ScoresOfAnSm<Usual>(ctx, p))
      return Run<Two>(ctx, p);
  }
  return Run<Usual>(ctx, p);
}

template <int kHead, typename T>
bool RunWithHead(const GPUContext& ctx, const Problem<T>& p) {
  if (p.bias.data == nullptr) return RunWithBias<T, kHead, BiasKind::kNone>(ctx, p);
  if (p.bias.query_stride == 0) return RunWithBias<T, kHead, BiasKind::kPerKey>(ctx, p);
  return RunWithBias<T, kHead, BiasKind::kFull>(ctx, p);
}

}  // namespace hopper

// Heads are padded with zeros to kHead.
template <int kHead, typename T>
void AttendWithHead(const GPUContext& ctx, const Problem<T>& problem) {
  if constexpr (sizeof(T) == 2) {
    if (hopper::RunWithHead<kHead>(ctx, problem)) return;
  }
  portable::Run<portable::Plan<T, kHead>>(ctx, problem);
}

template <typename T>
void Attend(const GPUContext& ctx, const Problem<T>& problem) {
  const PagedShare share(problem);
  // With the same offsets, every sequence has as many queries as keys.
  if (share.is_all || (share.is_some && problem.queries.offsets != problem.keys.offsets))
    paged::Attend(ctx, AsPaged(problem, share));
  if (share.is_all) return;
  if (problem.head_size <= 32) return AttendWithHead<32>(ctx, problem);
  if (problem.head_size <= 64) return AttendWithHead<64>(ctx, problem);
  AttendWithHead<kMostDenseHeadSize>(ctx, problem);
}

}  // namespace phi::attention
