// The two ends of an expert layer; see docs/ops/moe.md.
#pragma once

#include <string>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void MoeGateInferMeta(const MetaTensor& logits, const MetaTensor& bias, int top_k,
                              const std::string& scoring, bool renormalize, int groups,
                              int top_groups, float scale, MetaTensor* weights, MetaTensor* ids);
PHI_API void MoeCombineInferMeta(const MetaTensor& x, const MetaTensor& combine_weights,
                                 const MetaTensor& scatter_index, MetaTensor* y);

template <typename T, typename Context>
PHI_API void MoeGateKernel(const Context& ctx, const DenseTensor& logits,
                           const optional<DenseTensor>& bias, int top_k, const std::string& scoring,
                           bool renormalize, int groups, int top_groups, float scale,
                           DenseTensor* weights, DenseTensor* ids);

template <typename T, typename Context>
PHI_API void MoeCombineKernel(const Context& ctx, const DenseTensor& x,
                              const DenseTensor& combine_weights, const DenseTensor& scatter_index,
                              DenseTensor* y);

}  // namespace phi
