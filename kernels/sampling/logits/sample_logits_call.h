// A checked call of sample_logits, as pointers and sizes. Each backend defines what to do with it.
#pragma once

#include <cstdint>

#include "kernels/sampling/common/rows.h"
#include "kernels/sampling/logits/rule.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/report_fault.h"
#include "phi/primitives/bit_mask.h"
#include "phi/primitives/random_source.h"

namespace phi::sampling {

// Any pointer but `ids` and `data_faults` may be null.
template <typename T>
struct LogitsCall {
  Rows<T> x;
  const float* temperatures;
  const int32_t* top_ks;
  const float* top_ps;
  const float* min_ps;
  const int64_t* seeds;  // if not null, they replace `random`
  const int64_t* offsets;
  const uint32_t* allowed;
  int64_t allowed_stride;
  kps::RandomSource random;
  int64_t* ids;
  float* logprobs;
  uint32_t* data_faults;

  HOSTDEVICE LogitRule RuleOf(int64_t row) const {
    return {temperatures ? temperatures[row] : 1, top_ks ? top_ks[row] : 0,
            top_ps ? top_ps[row] : 1, min_ps ? min_ps[row] : 0};
  }

  template <typename Mask>
  HOSTDEVICE Mask MaskOf(int64_t row) const {
    if constexpr (Mask::kHides) return {allowed + row * allowed_stride};
    return {};
  }

  HOSTDEVICE RowRandomness RandomnessOf(int64_t row, kps::RandomStream stream) const {
    if (seeds == nullptr) return {stream, static_cast<uint64_t>(row)};
    return {{static_cast<uint64_t>(seeds[row]), static_cast<uint64_t>(offsets ? offsets[row] : 0)},
            0};
  }

  HOSTDEVICE void Write(int64_t row, int id, float logprob) const {
    ids[row] = id;
    if (logprobs != nullptr) logprobs[row] = logprob;
  }
  HOSTDEVICE void WriteUnusable(int64_t row) const {
    Write(row, 0, NAN);
    ReportDataFault(data_faults, kSamplingRowFault);
  }
};

template <typename T>
void SampleRows(const CPUContext& ctx, const LogitsCall<T>& call);
template <typename T>
void SampleRows(const GPUContext& ctx, const LogitsCall<T>& call);

}  // namespace phi::sampling
