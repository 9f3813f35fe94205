#pragma once

#include <string>

#include "phi/common/optional.h"
#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void TopPSamplingInferMeta(const MetaTensor& x, const MetaTensor& ps,
                                   const MetaTensor& threshold, const MetaTensor& topp_seed,
                                   int64_t seed, int k, const std::string& mode, MetaTensor* out,
                                   MetaTensor* ids, MetaTensor* topk_scores, MetaTensor* topk_ids);

// Draws one token from the nucleus of each row of probabilities; see docs/ops/sampling.md.
// T is float, float16 or bfloat16.
template <typename T, typename Context>
PHI_API void TopPSamplingKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& ps,
                                const optional<DenseTensor>& threshold,
                                const optional<DenseTensor>& topp_seed, int64_t seed, int k,
                                const std::string& mode, DenseTensor* out, DenseTensor* ids,
                                DenseTensor* topk_scores, DenseTensor* topk_ids);

}  // namespace phi
