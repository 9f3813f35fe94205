#pragma once

#include "phi/common/optional.h"
#include "phi/core/meta_tensor.h"

namespace phi {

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
