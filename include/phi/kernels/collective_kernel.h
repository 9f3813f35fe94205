// Ops over the ranks of the context's CommContext; see docs/ops/collectives.md.
#pragma once

#include "phi/core/comm_context.h"
#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void AllReduceInferMeta(const MetaTensor& x, int reduce_type, MetaTensor* out);
PHI_API void AllGatherInferMeta(const MetaTensor& x, int nranks, MetaTensor* out);
PHI_API void AllToAllInferMeta(const MetaTensor& x, MetaTensor* out);

template <typename T, typename Context>
PHI_API void AllReduceKernel(const Context& ctx, const DenseTensor& x, int reduce_type,
                             DenseTensor* out);

template <typename T, typename Context>
PHI_API void AllGatherKernel(const Context& ctx, const DenseTensor& x, int nranks,
                             DenseTensor* out);

template <typename T, typename Context>
PHI_API void AllToAllKernel(const Context& ctx, const DenseTensor& x, DenseTensor* out);

}  // namespace phi
