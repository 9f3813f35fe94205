#pragma once

#include "kernels/attention/attention.h"
#include "phi/core/report_fault.h"

namespace phi::attention {

// What offsets ask for beyond attention itself, shared among `workers`: reports bad ones, and gives
// zeros to the tokens that are in no sequence.
template <typename T>
HOSTDEVICE void TidyAroundSequences(const Problem<T>& p, int worker, int workers) {
  if (p.queries.offsets == nullptr) return;
  for (int sequence = worker; sequence < p.batch; sequence += workers) {
    if (p.queries.WasClamped(sequence) || p.keys.WasClamped(sequence))
      ReportDataFault(p.faults, kSequenceOffsetsFault);
  }
  // A group of workers takes a token, so that its stores fall close together.
  const int group = workers % 32 == 0 ? 32 : 1;
  for (int side = 0; side < 2; ++side) {
    const Span span = p.queries.TokensOutside(p.batch, side);
    for (int token = worker / group; token < span.length; token += workers / group) {
      PHI_NO_UNROLL
      for (int head = 0; head < p.heads; ++head) {
        T* row = p.out.At(0, span.begin + token, head);
        PHI_NO_UNROLL
        for (int i = worker % group; i < p.head_size; i += group) row[i] = T{};
      }
    }
  }
}

}  // namespace phi::attention
