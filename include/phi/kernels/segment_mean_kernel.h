#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void SegmentMeanInferMeta(const MetaTensor& x, const MetaTensor& offsets, MetaTensor* out);

template <typename T, typename Context>
PHI_API void SegmentMeanKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& offsets,
                               DenseTensor* out);

}  // namespace phi
