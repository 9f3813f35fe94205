// The index of the largest or smallest element: the first of equals, or the first NaN.
#pragma once

#include "phi/core/meta_tensor.h"
#include "phi/core/scalar.h"

namespace phi {

PHI_API void ArgMaxInferMeta(const MetaTensor& x, const Scalar& axis, bool keepdims, bool flatten,
                             DataType dtype, MetaTensor* out);
PHI_API void ArgMinInferMeta(const MetaTensor& x, const Scalar& axis, bool keepdims, bool flatten,
                             DataType dtype, MetaTensor* out);

template <typename T, typename Context>
PHI_API void ArgMaxKernel(const Context& ctx, const DenseTensor& x, const Scalar& axis,
                          bool keepdims, bool flatten, DataType dtype, DenseTensor* out);

template <typename T, typename Context>
PHI_API void ArgMinKernel(const Context& ctx, const DenseTensor& x, const Scalar& axis,
                          bool keepdims, bool flatten, DataType dtype, DenseTensor* out);

}  // namespace phi
