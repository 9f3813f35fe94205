#include "kernels/sampling/common/serial_row.h"
#include "kernels/sampling/top_logprobs/top_logprobs_call.h"

namespace phi::sampling {

template <typename T>
void RankRows(const CPUContext& /*ctx*/, const TopLogprobsCall<T>& call) {
  const int size = call.x.vocabulary;
  for (int64_t index = 0; index < call.x.count; ++index) {
    const T* row = call.x[index];
    const SerialLogSoftmax log_softmax(row, size, BestOf(row, size).value);
    WriteBestFirst(row, size, call.n, call.Writer(index, log_softmax));
  }
}

template void RankRows(const CPUContext&, const TopLogprobsCall<float>&);
template void RankRows(const CPUContext&, const TopLogprobsCall<float16>&);
template void RankRows(const CPUContext&, const TopLogprobsCall<bfloat16>&);

}  // namespace phi::sampling
