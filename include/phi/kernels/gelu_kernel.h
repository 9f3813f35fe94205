#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void GeluInferMeta(const MetaTensor& x, bool approximate, MetaTensor* out);

// x times the normal distribution function of x, by erf or, if `approximate`, by tanh.
template <typename T, typename Context>
PHI_API void GeluKernel(const Context& ctx, const DenseTensor& x, bool approximate,
                        DenseTensor* out);

}  // namespace phi
