// Chooses each token's experts; see docs/ops/moe.md.
#pragma once

#include <string>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void MoeGateInferMeta(const MetaTensor& logits, const MetaTensor& bias, int top_k,
                              const std::string& scoring, bool renormalize, int groups,
                              int top_groups, float scale, MetaTensor* weights, MetaTensor* ids);

template <typename T, typename Context>
PHI_API void MoeGateKernel(const Context& ctx, const DenseTensor& logits,
                           const optional<DenseTensor>& bias, int top_k, const std::string& scoring,
                           bool renormalize, int groups, int top_groups, float scale,
                           DenseTensor* weights, DenseTensor* ids);

}  // namespace phi
