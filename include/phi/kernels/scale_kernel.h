#pragma once

#include "phi/core/meta_tensor.h"
#include "phi/core/scalar.h"

namespace phi {

PHI_API void ScaleInferMeta(const MetaTensor& x, const Scalar& scale, const Scalar& bias,
                            bool bias_after_scale, MetaTensor* out);

// scale * x + bias, or scale * (x + bias).
template <typename T, typename Context>
PHI_API void ScaleKernel(const Context& ctx, const DenseTensor& x, const Scalar& scale,
                         const Scalar& bias, bool bias_after_scale, DenseTensor* out);

}  // namespace phi
