#pragma once

#include "phi/common/optional.h"
#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void SampleLogitsInferMeta(const MetaTensor& logits, const MetaTensor& temperature,
                                   const MetaTensor& top_k, const MetaTensor& top_p,
                                   const MetaTensor& min_p, const MetaTensor& seeds,
                                   const MetaTensor& offsets, MetaTensor* ids,
                                   MetaTensor* logprobs);

// Draws one token from each row of logits, by that row's settings; see docs/ops/logits.md.
// T is float, float16 or bfloat16.
template <typename T, typename Context>
PHI_API void SampleLogitsKernel(
    const Context& ctx, const DenseTensor& logits, const optional<DenseTensor>& temperature,
    const optional<DenseTensor>& top_k, const optional<DenseTensor>& top_p,
    const optional<DenseTensor>& min_p, const optional<DenseTensor>& seeds,
    const optional<DenseTensor>& offsets, DenseTensor* ids, DenseTensor* logprobs);

PHI_API void SampleLogitsWithMaskInferMeta(const MetaTensor& logits, const MetaTensor& temperature,
                                           const MetaTensor& top_k, const MetaTensor& top_p,
                                           const MetaTensor& min_p, const MetaTensor& seeds,
                                           const MetaTensor& offsets, const MetaTensor& allowed,
                                           MetaTensor* ids, MetaTensor* logprobs);

// The same, among the tokens whose bits are set in `allowed`.
template <typename T, typename Context>
PHI_API void SampleLogitsWithMaskKernel(
    const Context& ctx, const DenseTensor& logits, const optional<DenseTensor>& temperature,
    const optional<DenseTensor>& top_k, const optional<DenseTensor>& top_p,
    const optional<DenseTensor>& min_p, const optional<DenseTensor>& seeds,
    const optional<DenseTensor>& offsets, const optional<DenseTensor>& allowed, DenseTensor* ids,
    DenseTensor* logprobs);

}  // namespace phi
