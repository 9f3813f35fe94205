// Chooses a kernel. Each dtype has a file that instantiates this, so that they build side by side.
#pragma once

#include "kernels/attention/hopper.cuh"
#include "kernels/attention/portable.cuh"

namespace phi::attention {
namespace hopper {

template <typename T, int kHead, BiasKind kBias>
bool RunWithBias(const GPUContext& ctx, const Problem<T>& p) {
  if constexpr (kHead == 64 && kBias != BiasKind::kFull) {
    using Short = Plan<T, kHead, kBias, Lengths::kShort>;
    using Long = Plan<T, kHead, kBias, Lengths::kLong>;
    if (p.keys.longest <= Short::kKeys) return Run<Short>(ctx, p);
    // Its larger jobs pay if they add no idle queries, and are enough to even out over the card.
    const int64_t jobs = numeric::DivUp(p.queries.longest, Long::kQueries);
    const bool are_full = jobs * Long::kQueries - p.queries.longest < Long::kQueries / 2;
    if (are_full && p.queries.offsets == nullptr && !p.is_causal &&
        jobs * p.heads * p.batch >= 8 * ctx.GetSMCount()) {
      return Run<Long>(ctx, p);
    }
  }
  return Run<Plan<T, kHead, kBias>>(ctx, p);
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
  portable::Run<kHead>(ctx, problem);
}

template <typename T>
void Attend(const GPUContext& ctx, const Problem<T>& problem) {
  if (problem.head_size <= 32) return AttendWithHead<32>(ctx, problem);
  if (problem.head_size <= 64) return AttendWithHead<64>(ctx, problem);
  AttendWithHead<kMostHeadSize>(ctx, problem);
}

}  // namespace phi::attention
