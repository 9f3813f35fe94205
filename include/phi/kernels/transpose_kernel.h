#pragma once

#include <vector>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void TransposeInferMeta(const MetaTensor& x, const std::vector<int>& axis, MetaTensor* out);

template <typename T, typename Context>
PHI_API void TransposeKernel(const Context& ctx, const DenseTensor& x, const std::vector<int>& axis,
                             DenseTensor* out);

}  // namespace phi
