#pragma once

#include <cstdint>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void EmbeddingInferMeta(const MetaTensor& ids, const MetaTensor& weight,
                                int64_t padding_idx, MetaTensor* out);

// T is weight's type.
template <typename T, typename Context>
PHI_API void EmbeddingKernel(const Context& ctx, const DenseTensor& ids, const DenseTensor& weight,
                             int64_t padding_idx, DenseTensor* out);

}  // namespace phi
