// Arithmetic on two tensors of one dtype, which broadcast as in NumPy.
#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void AddInferMeta(const MetaTensor& x, const MetaTensor& y, MetaTensor* out);
PHI_API void MultiplyInferMeta(const MetaTensor& x, const MetaTensor& y, MetaTensor* out);

template <typename T, typename Context>
PHI_API void AddKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                       DenseTensor* out);

template <typename T, typename Context>
PHI_API void MultiplyKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                            DenseTensor* out);

}  // namespace phi
