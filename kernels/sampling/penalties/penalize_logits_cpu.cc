#include <unordered_map>

#include "kernels/sampling/penalties/penalize_logits_call.h"

namespace phi::sampling {

template <typename T>
void PenalizeRows(const CPUContext& /*ctx*/, const PenaltyCall<T>& call) {
  for (int64_t row = 0; row < call.rows; ++row) {
    const History history = call.HistoryOf(row);
    if (history.faults != 0) ReportDataFault(call.data_faults, history.faults);
    std::unordered_map<int, uint32_t> counts;
    for (int position = history.begin; position < history.end; ++position) {
      const int id = call.InVocabulary(call.tokens[row * call.token_stride + position]);
      if (id >= 0) counts[id] += position >= history.output ? 1 : 0;
    }
    T* logits = call.logits + row * call.stride;
    for (const auto& [id, count] : counts) logits[id] = history.penalties.Apply(logits[id], count);
  }
}

template void PenalizeRows(const CPUContext&, const PenaltyCall<float>&);
template void PenalizeRows(const CPUContext&, const PenaltyCall<float16>&);
template void PenalizeRows(const CPUContext&, const PenaltyCall<bfloat16>&);

}  // namespace phi::sampling
