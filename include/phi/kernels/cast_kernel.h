#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void CastInferMeta(const MetaTensor& x, DataType out_dtype, MetaTensor* out);

// Converts x, whose type is T, by the rules of numeric::Convert.
template <typename T, typename Context>
PHI_API void CastKernel(const Context& ctx, const DenseTensor& x, DataType out_dtype,
                        DenseTensor* out);

}  // namespace phi
