// Normally distributed values; see docs/ops/random.md. T is float, double, float16 or bfloat16.
#pragma once

#include "phi/core/int_array.h"
#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void GaussianInferMeta(const IntArray& shape, float mean, float std, int seed,
                               DataType dtype, MetaTensor* out);
PHI_API void GaussianInplaceInferMeta(const MetaTensor& x, float mean, float std, int seed,
                                      MetaTensor* out);

// `dtype` picks T at dispatch; the kernel itself ignores it.
template <typename T, typename Context>
PHI_API void GaussianKernel(const Context& ctx, const IntArray& shape, float mean, float std,
                            int seed, DataType dtype, DenseTensor* out);

// `out` is normally x itself.
template <typename T, typename Context>
PHI_API void GaussianInplaceKernel(const Context& ctx, const DenseTensor& x, float mean, float std,
                                   int seed, DenseTensor* out);

}  // namespace phi
