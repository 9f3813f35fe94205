#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void TopLogprobsInferMeta(const MetaTensor& logits, int n, MetaTensor* logprobs,
                                  MetaTensor* ids);

// Each row's n best tokens, best first, with their log-softmax.
template <typename T, typename Context>
PHI_API void TopLogprobsKernel(const Context& ctx, const DenseTensor& logits, int n,
                               DenseTensor* logprobs, DenseTensor* ids);

}  // namespace phi
