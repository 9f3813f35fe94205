// The pass that gives every block each span's mass and maximum, which is what a TeamPool starts
// from.
#pragma once

#include "kernels/sampling/logits/log_softmax.cuh"
#include "kernels/sampling/logits/max_pass.cuh"
#include "kernels/sampling/logits/rule.h"

namespace phi::sampling {

template <typename T, typename MassOfSpan>
__device__ void SendSpanReports(const LogitRow<T>& logits, const Maxima& maxima,
                                MassOfSpan mass_of) {
  logits.row.ForEachOwnSpanBackwards([&](int span, int turn) {
    const float max = maxima.OfOwnSpan(turn);
    logits.row.team.WarpSendToAll(&logits.storage.pool.spans[span], {mass_of(span, max), max});
  });
}

// Of every token.
template <typename T>
__device__ void ShareMasses(const LogitRow<T>& logits, const Maxima& maxima, LogitWeights weights,
                            LogSoftmax* log_softmax) {
  Mass terms = 0;
  const auto add = [&](auto& sums, float value, int /*first*/) {
    sums[0].Add(weights(value));
    if constexpr (std::extent_v<std::remove_reference_t<decltype(sums)>> == 2)
      sums[1].Add(log_softmax->Term(value));
  };
  SendSpanReports(logits, maxima, [&](int span, float /*max*/) {
    if (!log_softmax->is_wanted) return logits.template WarpSum<1>(span, add)[0];
    const Array<Mass, 2> totals = logits.template WarpSum<2>(span, add);
    terms += totals[1];
    return totals[0];
  });
  const auto of_blocks = logits.Exchange({{logits.SumOfWarps(terms), 0}}, logits.row.spans.count);
  if (log_softmax->is_wanted) log_softmax->total = kps::WarpSum(of_blocks[0]);
}

// Of the tokens that precede `cut`.
template <typename T>
__device__ void ShareMassesBefore(const LogitRow<T>& logits, const Maxima& maxima,
                                  LogitWeights weights, Token cut) {
  TeamRow<T>& row = logits.row;
  SendSpanReports(logits, maxima, [&](int span, float max) {
    return max >= cut.value
               ? WarpSumBefore(row.values, row.Begin(span), row.Begin(span + 1), weights, cut)
               : 0;
  });
  row.team.Receive(row.spans.count);
}

}  // namespace phi::sampling
