#pragma once

#include "kernels/attention/attention.h"
#include "phi/core/report_fault.h"

namespace phi::attention {

// What offsets ask for beyond attention itself, shared among `threads`: reports bad ones, and gives
// zeros to the tokens that are in no sequence.
template <typename T>
HOSTDEVICE void FinishRaggedBatch(const Problem<T>& p, int thread, int threads) {
  if (p.queries.offsets == nullptr) return;
  for (int sequence = thread; sequence < p.batch; sequence += threads) {
    if (p.queries.WasClamped(sequence) || p.keys.WasClamped(sequence))
      ReportDataFault(p.faults, kSequenceOffsetsFault);
  }
  // A group of threads takes a token, so that its stores fall close together.
  const int group = threads % 32 == 0 ? 32 : 1;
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
