// A checked call of penalize_logits, as pointers and sizes. Each backend defines what to do with
// it.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/sampling/common/row_setting.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/tensor_data.h"

namespace phi::sampling {

// One row's settings.
struct Penalties {
  HOSTDEVICE bool AreUsable() const {
    return repetition > 0 && std::isfinite(repetition) && std::isfinite(presence) &&
           std::isfinite(frequency);
  }
  HOSTDEVICE bool CountOutput() const { return presence != 0 || frequency != 0; }

  // For a token of the history that occurs `count` times after the prompt. No step can fuse with
  // another, so every backend agrees on it.
  template <typename T>
  HOSTDEVICE T Apply(T logit, uint32_t count) const {
    const auto raw = static_cast<float>(logit);
    const float scaled = raw > 0 ? raw / repetition : fmaf(raw, repetition, -0.F);
    const float loss = fmaf(static_cast<float>(count), frequency, presence);
    return T(count > 0 && CountOutput() ? scaled - loss : scaled);
  }

  float repetition;
  float presence;
  float frequency;
};

// What a row's penalties need of its tokens: those at [begin, end), of which the output starts at
// `output`.
struct History {
  Penalties penalties;
  int begin;
  int output;
  int end;
  uint32_t faults;
};

template <typename T>
struct PenaltyCall {
  T* logits;
  int64_t rows;
  int64_t stride;
  int vocabulary;
  funcs::Indices tokens;
  int64_t token_stride;
  int most_tokens;
  IntegerSetting lengths;
  IntegerSetting prompt_lens;
  RealSetting repetitions;
  RealSetting presences;
  RealSetting frequencies;
  uint32_t* data_faults;

  HOSTDEVICE History HistoryOf(int64_t row) const {
    const Penalties penalties{repetitions[row], presences[row], frequencies[row]};
    const int64_t length = lengths[row], prompt = prompt_lens[row];
    const auto clamp = [](int64_t value, int most) {
      return static_cast<int>(value < 0 ? 0 : value > most ? most : value);
    };
    const int end = clamp(length, most_tokens), output = clamp(prompt, end);
    const uint32_t faults = end != length || prompt < 0 ? kSequenceOffsetsFault : 0;
    if (!penalties.AreUsable()) return {penalties, 0, 0, 0, faults | kSamplingRowFault};
    const int begin = penalties.repetition != 1 ? 0 : penalties.CountOutput() ? output : end;
    return {penalties, begin, output, end, faults};
  }

  // -1 for an id outside the vocabulary.
  HOSTDEVICE int InVocabulary(int64_t id) const {
    return id >= 0 && id < vocabulary ? static_cast<int>(id) : -1;
  }
};

template <typename T>
void PenalizeRows(const CPUContext& ctx, const PenaltyCall<T>& call);
template <typename T>
void PenalizeRows(const GPUContext& ctx, const PenaltyCall<T>& call);

}  // namespace phi::sampling
