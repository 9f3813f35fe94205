// What moe_gate computes, and the arithmetic that both backends share.
#pragma once

#include <cmath>
#include <cstdint>

#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/report_fault.h"
#include "phi/primitives/order_key.h"

namespace phi::moe {

// A warp has a token. Its lanes hold the experts, and then a group or a chosen expert each.
inline constexpr int kMostGateExperts = 1024;
inline constexpr int kMostChosen = 32;

template <typename T>
struct Gate {
  HOSTDEVICE float Logit(int64_t token, int expert) const {
    return static_cast<float>(logits[token * stride + expert]);
  }
  HOSTDEVICE float Bias(int expert) const {
    if (bias == nullptr) return 0;
    return has_float_bias ? static_cast<const float*>(bias)[expert]
                          : static_cast<float>(static_cast<const T*>(bias)[expert]);
  }
  // `largest` is the row's largest logit, and `total` the sum of its e^(logit - largest).
  HOSTDEVICE float Score(float logit, float largest, float total) const {
    return is_sigmoid ? 1 / (1 + std::exp(-logit)) : std::exp(logit - largest) / total;
  }
  // Experts are chosen by it. Scores can tie where logits do not, so without a bias those decide.
  HOSTDEVICE uint32_t Key(float logit, float biased_score) const {
    return kps::OrderKey(bias == nullptr ? logit : biased_score);
  }
  HOSTDEVICE float Weight(float score, float chosen_total) const {
    return (renormalizes ? score / (chosen_total + 1e-20F) : score) * scale;
  }
  HOSTDEVICE void Write(int64_t token, int place, int id, float weight) const {
    ids[token * top_k + place] = id;
    weights[token * top_k + place] = weight;
  }
  HOSTDEVICE void WriteFault(int64_t token, int place) const {
    if (place == 0) ReportDataFault(faults, kRoutingFault);
    Write(token, place, -1, 0);
  }

  const T* logits;
  int64_t stride;
  int64_t tokens;
  int experts;
  const void* bias;
  bool has_float_bias;
  bool is_sigmoid;
  bool renormalizes;
  int top_k;
  int groups;
  int top_groups;
  float scale;
  float* weights;
  int32_t* ids;
  uint32_t* faults;
};

template <typename T>
void Choose(const CPUContext& ctx, const Gate<T>& gate);
template <typename T>
void Choose(const GPUContext& ctx, const Gate<T>& gate);

}  // namespace phi::moe
