#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void SwiGLUInferMeta(const MetaTensor& x, const MetaTensor& y, MetaTensor* out);

// silu(x) * y. Without y, the last axis of x holds x and then y.
template <typename T, typename Context>
PHI_API void SwiGLUKernel(const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& y,
                          DenseTensor* out);

}  // namespace phi
