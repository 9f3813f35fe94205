// A checked call of top_p_sampling, as pointers and sizes. Each backend defines what to do with it.
#pragma once

#include <cstdint>

#include "kernels/sampling/common/nucleus.h"
#include "kernels/sampling/common/row_setting.h"
#include "kernels/sampling/common/rows.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/report_fault.h"
#include "phi/primitives/random_source.h"

namespace phi::sampling {

template <typename T>
struct TopPCall {
  Rows<T> x;
  RowSetting<float, T> ps;
  RowSetting<float, T> thresholds;
  IntegerSetting row_seeds;  // if they are given, they replace `random`
  kps::RandomSource random;
  bool truncated;
  T* out;
  int64_t* ids;
  int k;  // 0 if neither of the next two is wanted
  T* top_scores;
  int64_t* top_ids;
  uint32_t* data_faults;

  // A row with a seed of its own is row 0 of that seed, wherever it stands in the batch.
  HOSTDEVICE RowRandomness RandomnessOf(int64_t row, kps::RandomStream stream) const {
    if (row_seeds.is_given()) return {{static_cast<uint64_t>(row_seeds[row]), 0}, 0};
    return {stream, static_cast<uint64_t>(row)};
  }

  HOSTDEVICE void Write(int64_t row, Token token) const {
    out[row] = T(token.value);
    ids[row] = token.index;
    if (std::isnan(token.value)) ReportDataFault(data_faults, kSamplingRowFault);
  }

  // A key keeps neither the sign of a zero nor the bits of a NaN, so the score is read again.
  HOSTDEVICE auto TopKWriter(int64_t row) const {
    return [this, row](int rank, Token token) {
      if (top_scores != nullptr) top_scores[row * k + rank] = x[row][token.index];
      if (top_ids != nullptr) top_ids[row * k + rank] = token.index;
    };
  }
};

template <typename T>
void SampleRows(const CPUContext& ctx, const TopPCall<T>& call);
template <typename T>
void SampleRows(const GPUContext& ctx, const TopPCall<T>& call);

}  // namespace phi::sampling
