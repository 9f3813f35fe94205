#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void SoftmaxInferMeta(const MetaTensor& x, int axis, MetaTensor* out);

template <typename T, typename Context>
PHI_API void SoftmaxKernel(const Context& ctx, const DenseTensor& x, int axis, DenseTensor* out);

}  // namespace phi
