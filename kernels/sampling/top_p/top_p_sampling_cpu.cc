#include "kernels/sampling/common/serial_pool.h"
#include "kernels/sampling/top_p/top_p_sampling_call.h"
#include "phi/core/logging.h"

namespace phi::sampling {

template <typename T>
void SampleRows(const CPUContext& /*ctx*/, const TopPCall<T>& call) {
  VLOG(3) << "top_p_sampling variant: serial";
  for (int64_t row = 0; row < call.x.count; ++row) {
    SerialPool pool(call.x[row], call.x.vocabulary, ProbabilityWeights(),
                    Token::LastWithValue(call.thresholds[row]));
    call.Write(row, SampleNucleus(pool, call.ps[row], call.truncated,
                                  call.RandomnessOf(row, call.random.stream)));
    if (call.k > 0) WriteBestFirst(call.x[row], call.x.vocabulary, call.k, call.TopKWriter(row));
  }
}

template void SampleRows(const CPUContext&, const TopPCall<float>&);
template void SampleRows(const CPUContext&, const TopPCall<float16>&);
template void SampleRows(const CPUContext&, const TopPCall<bfloat16>&);

}  // namespace phi::sampling
