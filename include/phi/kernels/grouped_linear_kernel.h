#pragma once

#include <string>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void GroupedLinearInferMeta(const MetaTensor& x, const MetaTensor& weight,
                                    const MetaTensor& offsets, const MetaTensor& positions,
                                    const MetaTensor& bias, const MetaTensor& weight_scale,
                                    const MetaTensor& zeros, const MetaTensor& x_scale, int top_k,
                                    const std::string& activation, int bits, DataType out_dtype,
                                    MetaTensor* out);

// linear or quant_linear with each expert's weight, on that expert's rows; see docs/ops/moe.md. T
// is x's type.
template <typename T, typename Context>
PHI_API void GroupedLinearKernel(
    const Context& ctx, const DenseTensor& x, const DenseTensor& weight, const DenseTensor& offsets,
    const optional<DenseTensor>& positions, const optional<DenseTensor>& bias,
    const optional<DenseTensor>& weight_scale, const optional<DenseTensor>& zeros,
    const optional<DenseTensor>& x_scale, int top_k, const std::string& activation, int bits,
    DataType out_dtype, DenseTensor* out);

}  // namespace phi
