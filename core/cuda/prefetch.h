#pragma once

#include "phi/common/small_containers.h"
#include "phi/core/gpu_context.h"

namespace phi::detail {

// Has L2 fetch tensors that are on the context's device, in its stream's order.
void PrefetchAsync(const GPUContext& ctx, ArrayView<const DenseTensor*> tensors);

}  // namespace phi::detail
