#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void MeanKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                DenseTensor* out) {
  PHI_OPEN_KERNEL(mean, T, MeanInferMeta, ctx, x, dims, keep_dim, out);
  reduce::Run<kps::AddFunctor, T, T, /*IsMean=*/true>(ctx, x, dims, out);
}

template <typename T, typename Context>
void MeanRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                   bool reduce_all, DenseTensor* out) {
  PHI_OPEN_KERNEL(mean_raw, T, MeanRawInferMeta, ctx, x, dims, keep_dim, reduce_all, out);
  reduce::Run<kps::AddFunctor, T, T, /*IsMean=*/true>(ctx, x, {dims, reduce_all}, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(mean, phi::MeanKernel, PHI_MEAN_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(mean_raw, phi::MeanRawKernel, PHI_MEAN_TYPES) {}
