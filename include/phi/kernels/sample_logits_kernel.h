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

PHI_API void TopLogprobsInferMeta(const MetaTensor& logits, int n, MetaTensor* logprobs,
                                  MetaTensor* ids);

// Each row's n best tokens, best first, with their log-softmax.
template <typename T, typename Context>
PHI_API void TopLogprobsKernel(const Context& ctx, const DenseTensor& logits, int n,
                               DenseTensor* logprobs, DenseTensor* ids);

PHI_API void PenalizeLogitsInferMeta(const MetaTensor& logits, const MetaTensor& tokens,
                                     const MetaTensor& lengths, const MetaTensor& prompt_lens,
                                     const MetaTensor& repetition, const MetaTensor& presence,
                                     const MetaTensor& frequency, MetaTensor* out);

// Applies each row's penalties to the tokens in its history. An empty `out` means in place.
template <typename T, typename Context>
PHI_API void PenalizeLogitsKernel(const Context& ctx, const DenseTensor& logits,
                                  const DenseTensor& tokens, const DenseTensor& lengths,
                                  const optional<DenseTensor>& prompt_lens,
                                  const optional<DenseTensor>& repetition,
                                  const optional<DenseTensor>& presence,
                                  const optional<DenseTensor>& frequency, DenseTensor* out);

}  // namespace phi
