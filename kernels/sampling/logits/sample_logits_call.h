// A checked call of sample_logits, as pointers and sizes. Each backend defines what to do with it.
#pragma once

#include <cstdint>

#include "kernels/sampling/common/row_setting.h"
#include "kernels/sampling/common/rows.h"
#include "kernels/sampling/logits/rule.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/report_fault.h"
#include "phi/primitives/bit_mask.h"
#include "phi/primitives/random_source.h"

namespace phi::sampling {

// `allowed` and `logprobs` may be null.
template <typename T>
struct LogitsCall {
  Rows<T> x;
  RealSetting temperatures;
  IntegerSetting top_ks;
  RealSetting top_ps;
  RealSetting min_ps;
  IntegerSetting seeds;  // if they are given, they replace `random`
  IntegerSetting offsets;
  const uint32_t* allowed;
  int64_t allowed_stride;
  kps::RandomSource random;
  int64_t* ids;
  float* logprobs;
  uint32_t* data_faults;

  HOSTDEVICE LogitRule RuleOf(int64_t row) const {
    const int64_t k = top_ks[row];
    return {temperatures[row], k > 0 && k < x.vocabulary ? static_cast<int32_t>(k) : 0, top_ps[row],
            min_ps[row]};
  }

  template <typename Mask>
  HOSTDEVICE Mask MaskOf(int64_t row) const {
    if constexpr (Mask::kHides) return {allowed + row * allowed_stride};
    return {};
  }

  HOSTDEVICE RowRandomness RandomnessOf(int64_t row, kps::RandomStream stream) const {
    if (!seeds.is_given()) return {stream, static_cast<uint64_t>(row)};
    return {{static_cast<uint64_t>(seeds[row]), static_cast<uint64_t>(offsets[row])}, 0};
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
