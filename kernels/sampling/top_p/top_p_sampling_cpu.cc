#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/sampling/common/serial_pool.h"
#include "kernels/sampling/top_p/top_p_sampling_call.h"
#include "phi/core/logging.h"
#include "phi/core/report_fault.h"

namespace phi::sampling {

template <typename T>
void SampleRows(const CPUContext& /*ctx*/, const TopPCall<T>& call) {
  VLOG(3) << "top_p_sampling variant: serial";
  for (int64_t row = 0; row < call.x.count; ++row) {
    SerialPool pool(call.x[row], call.x.vocabulary, ProbabilityWeights(),
                    Token::LastWithValue(call.thresholds[row]));
    const Token token = SampleNucleus(pool, call.ps[row], call.truncated,
                                      call.RandomnessOf(row, call.random.stream));
    if (!call.Write(row, token)) ReportDataFault(call.data_faults, kSamplingRowFault);
  }
}

template <typename T>
void SelectTopK(const CPUContext& /*ctx*/, const TopKCall<T>& call) {
  std::vector<uint64_t> best(call.k);  // a heap, with the worst key on top
  for (int64_t row = 0; row < call.x.count; ++row) {
    std::fill(best.begin(), best.end(), 0);  // below every token's key
    for (int index = 0; index < call.x.vocabulary; ++index) {
      const uint64_t key = Token{call.x[row][index], index}.Key();
      if (key < best.front()) continue;
      std::pop_heap(best.begin(), best.end(), std::greater<>());
      best.back() = key;
      std::push_heap(best.begin(), best.end(), std::greater<>());
    }
    std::sort_heap(best.begin(), best.end(), std::greater<>());
    for (int rank = 0; rank < call.k; ++rank) call.Write(row, rank, best[rank]);
  }
}

template void SampleRows(const CPUContext&, const TopPCall<float>&);
template void SampleRows(const CPUContext&, const TopPCall<float16>&);
template void SampleRows(const CPUContext&, const TopPCall<bfloat16>&);
template void SelectTopK(const CPUContext&, const TopKCall<float>&);
template void SelectTopK(const CPUContext&, const TopKCall<float16>&);
template void SelectTopK(const CPUContext&, const TopKCall<bfloat16>&);

}  // namespace phi::sampling
