// Products with quantised weights; see docs/ops/quantization.md.
#pragma once

#include <string>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void WeightPackInferMeta(const MetaTensor& codes, int bits, MetaTensor* packed);
PHI_API void DynamicQuantInferMeta(const MetaTensor& x, DataType out_dtype, int group_size,
                                   MetaTensor* out, MetaTensor* scale);
PHI_API void QuantLinearInferMeta(const MetaTensor& x, const MetaTensor& weight,
                                  const MetaTensor& weight_scale, const MetaTensor& zeros,
                                  const MetaTensor& permutation, const MetaTensor& x_scale,
                                  const MetaTensor& bias, const MetaTensor& residual, int bits,
                                  const std::string& activation, float alpha, DataType out_dtype,
                                  MetaTensor* out);

template <typename T, typename Context>
PHI_API void WeightPackKernel(const Context& ctx, const DenseTensor& codes, int bits,
                              DenseTensor* packed);

// out * scale is x, with a scale for each row, or for each 128 of its elements.
template <typename T, typename Context>
PHI_API void DynamicQuantKernel(const Context& ctx, const DenseTensor& x, DataType out_dtype,
                                int group_size, DenseTensor* out, DenseTensor* scale);

// T is x's type.
template <typename T, typename Context>
PHI_API void QuantLinearKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& weight,
                               const DenseTensor& weight_scale, const optional<DenseTensor>& zeros,
                               const optional<DenseTensor>& permutation,
                               const optional<DenseTensor>& x_scale,
                               const optional<DenseTensor>& bias,
                               const optional<DenseTensor>& residual, int bits,
                               const std::string& activation, float alpha, DataType out_dtype,
                               DenseTensor* out);

}  // namespace phi
