#pragma once

#include <string>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void LinearInferMeta(const MetaTensor& x, const MetaTensor& weight, const MetaTensor& bias,
                             const MetaTensor& residual, const std::string& activation, float alpha,
                             DataType out_dtype, MetaTensor* out);

// residual + alpha * activation(x . weight^T + bias); see docs/ops/linear.md.
template <typename T, typename Context>
PHI_API void LinearKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& weight,
                          const optional<DenseTensor>& bias, const optional<DenseTensor>& residual,
                          const std::string& activation, float alpha, DataType out_dtype,
                          DenseTensor* out);

}  // namespace phi
