#pragma once

#include "kernels/sampling/common/token.h"
#include "phi/primitives/fast_math.cuh"

namespace phi::sampling {

// The log-softmax of the raw logits. Whichever pass comes second also sums its terms.
struct LogSoftmax {
  __device__ bool needs_total() const { return is_wanted && best < INFINITY; }

  // It bears on no token, so it need not be the CPU's.
  __device__ float Term(float logit) const {
    return __saturatef(kps::FastExp2((logit - best) * kps::kLog2E));
  }

  // The best token's own 1 is left out of the sum that is rounded.
  __device__ float operator()(float logit) const {
    if (logit == INFINITY) return 0;
    const Mass others = total - static_cast<Mass>(kMassOfOne);
    return (logit - best) - log1pf(static_cast<float>(others) / kMassOfOne);
  }

  bool is_wanted;
  float best;
  Mass total = 0;
};

}  // namespace phi::sampling
