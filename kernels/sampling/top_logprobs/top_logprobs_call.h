// A checked call of top_logprobs, as pointers and sizes. Each backend defines what to do with it.
#pragma once

#include <cmath>

#include "kernels/sampling/common/rows.h"
#include "kernels/sampling/common/token.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/report_fault.h"

namespace phi::sampling {

template <typename T>
struct TopLogprobsCall {
  Rows<T> x;
  int n;
  float* logprobs;
  int64_t* ids;
  uint32_t* data_faults;

  // It keeps a reference to `log_softmax`, whose total may be summed later.
  template <typename LogSoftmax>
  HOSTDEVICE auto Writer(int64_t row, const LogSoftmax& log_softmax) const {
    return [this, row, &log_softmax](int rank, Token token) {
      const float logprob = log_softmax(token.value);
      logprobs[row * n + rank] = logprob;
      ids[row * n + rank] = token.index;
      if (rank == 0 && std::isnan(logprob)) ReportDataFault(data_faults, kSamplingRowFault);
    };
  }
};

template <typename T>
void RankRows(const CPUContext& ctx, const TopLogprobsCall<T>& call);
template <typename T>
void RankRows(const GPUContext& ctx, const TopLogprobsCall<T>& call);

}  // namespace phi::sampling
