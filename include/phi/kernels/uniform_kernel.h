// Uniform values on [min, max); see docs/ops/random.md. T is float, double, float16 or bfloat16.
#pragma once

#include "phi/core/int_array.h"
#include "phi/core/meta_tensor.h"
#include "phi/core/scalar.h"

namespace phi {

PHI_API void UniformInferMeta(const IntArray& shape, DataType dtype, const Scalar& min,
                              const Scalar& max, int seed, MetaTensor* out);
PHI_API void UniformRawInferMeta(const IntArray& shape, DataType dtype, const Scalar& min,
                                 const Scalar& max, int seed, int diag_num, int diag_step,
                                 float diag_val, MetaTensor* out);
PHI_API void UniformInplaceInferMeta(const MetaTensor& x, float min, float max, int seed,
                                     int diag_num, int diag_step, float diag_val, MetaTensor* out);

// `dtype` picks T at dispatch; the kernels themselves ignore it.
template <typename T, typename Context>
PHI_API void UniformKernel(const Context& ctx, const IntArray& shape, DataType dtype,
                           const Scalar& min, const Scalar& max, int seed, DenseTensor* out);

// Also writes diag_val to the flat elements j * (diag_step + 1), for j below diag_num.
template <typename T, typename Context>
PHI_API void UniformRawKernel(const Context& ctx, const IntArray& shape, DataType dtype,
                              const Scalar& min, const Scalar& max, int seed, int diag_num,
                              int diag_step, float diag_val, DenseTensor* out);

// `out` is normally x itself.
template <typename T, typename Context>
PHI_API void UniformInplaceKernel(const Context& ctx, const DenseTensor& x, float min, float max,
                                  int seed, int diag_num, int diag_step, float diag_val,
                                  DenseTensor* out);

}  // namespace phi
