#pragma once

#include <string>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void MatmulInferMeta(const MetaTensor& x, const MetaTensor& y, bool transpose_x,
                             bool transpose_y, MetaTensor* out);
PHI_API void FCInferMeta(const MetaTensor& input, const MetaTensor& w, const MetaTensor& bias,
                         int in_num_col_dims, const std::string& activation_type,
                         bool padding_weights, MetaTensor* out);

template <typename T, typename Context>
PHI_API void MatmulKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                          bool transpose_x, bool transpose_y, DenseTensor* out);

namespace fusion {

template <typename T, typename Context>
PHI_API void FCKernel(const Context& ctx, const DenseTensor& input, const DenseTensor& w,
                      const optional<DenseTensor>& bias, int in_num_col_dims,
                      const std::string& activation_type, bool padding_weights, DenseTensor* out);

}  // namespace fusion
}  // namespace phi
