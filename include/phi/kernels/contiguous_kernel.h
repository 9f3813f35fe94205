#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void ContiguousInferMeta(const MetaTensor& input, MetaTensor* out);

template <typename T, typename Context>
PHI_API void ContiguousKernel(const Context& ctx, const DenseTensor& input, DenseTensor* out);

}  // namespace phi
