// The pass that gives every block each span's mass and maximum, which is what a TeamPool starts
// from.
#pragma once

#include "kernels/sampling/logits/rule.h"
#include "kernels/sampling/passes/log_softmax.cuh"
#include "kernels/sampling/passes/max_pass.cuh"

namespace phi::sampling {

template <typename Values, typename MassOfSpan>
__device__ void SendSpanReports(const RowPasses<Values>& passes, const Maxima& maxima,
                                MassOfSpan mass_of) {
  passes.row.ForEachOwnSpanBackwards([&](int span, int turn) {
    const float max = maxima.OfOwnSpan(turn);
    passes.row.team.WarpSendToAll(&passes.row.reports()[span], {mass_of(span, max), max});
  });
}

// Of every token.
template <typename Values>
__device__ void ShareMasses(const RowPasses<Values>& passes, const Maxima& maxima,
                            LogitWeights weights, LogSoftmax* log_softmax) {
  Mass terms = 0;
  const auto add = [&](auto& sums, float value, int /*first*/, [[maybe_unused]] float unmasked) {
    sums[0].Add(weights(value));
    if constexpr (std::extent_v<std::remove_reference_t<decltype(sums)>> == 2)
      sums[1].Add(log_softmax->Term(unmasked));
  };
  SendSpanReports(passes, maxima, [&](int span, float /*max*/) {
    constexpr kps::Reuse kLast = kps::Reuse::kLast;
    const int begin = passes.row.Begin(span), end = passes.row.Begin(span + 1);
    if (!log_softmax->needs_total())
      return WarpSumVectors<1, kLast>(passes.row.values, begin, end, add)[0];
    const Array<Mass, 2> totals = WarpSumVectors<2, kLast>(passes.row.values, begin, end, add);
    terms += totals[1];
    return totals[0];
  });
  const auto of_blocks = passes.Exchange({{passes.SumOfWarps(terms), 0}}, passes.row.spans.count);
  if (log_softmax->needs_total()) log_softmax->total = kps::WarpSum(of_blocks[0]);
}

// Of the tokens that precede `cut`.
template <typename Values>
__device__ void ShareMassesBefore(const RowPasses<Values>& passes, const Maxima& maxima,
                                  LogitWeights weights, Token cut) {
  TeamRow<Values>& row = passes.row;
  SendSpanReports(passes, maxima, [&](int span, float max) {
    return max >= cut.value
               ? WarpSumBefore(row.values, row.Begin(span), row.Begin(span + 1), weights, cut)
               : 0;
  });
  row.team.Receive(row.spans.count);
}

}  // namespace phi::sampling
