#pragma once

#include "kernels/attention/attention.h"
#include "phi/core/report_fault.h"

namespace phi::attention {

// What a call asks for beyond attention itself, shared among `threads`. It gives zeros to the
// log-sum-exps past a sequence's end and to the tokens that are in no sequence, and reports bad
// offsets.
template <typename T>
HOSTDEVICE void FillPadding(const Problem<T>& p, int thread, int threads) {
  const bool is_ragged = p.queries.offsets != nullptr;
  if (!PHI_UNLIKELY(is_ragged || p.lse_length > p.queries.longest)) return;
  // A group of threads takes a row, so that its stores fall close together.
  const int group = threads % 32 == 0 ? 32 : 1;
  PHI_NO_UNROLL
  for (int row = thread / group; p.lse && row < p.batch * p.heads; row += threads / group) {
    for (int i = p.queries[row / p.heads].length + thread % group; i < p.lse_length; i += group)
      p.LseRow(0, row)[i] = 0;
  }
  if (!is_ragged) return;
  for (int sequence = thread; sequence < p.batch; sequence += threads) {
    if (p.queries.WasClamped(sequence) || p.keys.WasClamped(sequence))
      ReportDataFault(p.faults, kSequenceOffsetsFault);
  }
  for (int side = 0; side < 2; ++side) {
    const TokenRange range = p.queries.TokensOutside(p.batch, side);
    for (int token = thread / group; token < range.length; token += threads / group) {
      PHI_NO_UNROLL
      for (int head = 0; head < p.heads; ++head) {
        T* row = p.out.At(0, range.begin + token, head);
        PHI_NO_UNROLL
        for (int i = thread % group; i < p.head_size; i += group) row[i] = T{};
      }
    }
  }
}

}  // namespace phi::attention
