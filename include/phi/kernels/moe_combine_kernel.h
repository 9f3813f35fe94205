// Adds up each token's results from its experts; see docs/ops/moe.md.
#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void MoeCombineInferMeta(const MetaTensor& x, const MetaTensor& combine_weights,
                                 const MetaTensor& scatter_index, MetaTensor* y);

template <typename T, typename Context>
PHI_API void MoeCombineKernel(const Context& ctx, const DenseTensor& x,
                              const DenseTensor& combine_weights, const DenseTensor& scatter_index,
                              DenseTensor* y);

}  // namespace phi
