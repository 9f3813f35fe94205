#pragma once

#include "phi/core/meta_tensor.h"
#include "phi/core/scalar.h"

namespace phi {

PHI_API void CumsumInferMeta(const MetaTensor& x, const Scalar& axis, bool flatten, bool exclusive,
                             bool reverse, MetaTensor* out);

// Running sums of integers along one axis.
template <typename T, typename Context>
PHI_API void CumsumKernel(const Context& ctx, const DenseTensor& x, const Scalar& axis,
                          bool flatten, bool exclusive, bool reverse, DenseTensor* out);

}  // namespace phi
