#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void MeanKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                DenseTensor* out) {
  static const Op op = FindOp("mean");
  reduce::Call<T, Context>(op, ctx, x, out, MeanInferMeta, dims, keep_dim)
      .template Reduce<kps::AddFunctor, T, /*IsMean=*/true>(dims);
}

template <typename T, typename Context>
void MeanRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                   bool reduce_all, DenseTensor* out) {
  static const Op op = FindOp("mean_raw");
  reduce::Call<T, Context>(op, ctx, x, out, MeanRawInferMeta, dims, keep_dim, reduce_all)
      .template Reduce<kps::AddFunctor, T, /*IsMean=*/true>({dims, reduce_all});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(mean, phi::MeanKernel, PHI_MEAN_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(mean_raw, phi::MeanRawKernel, PHI_MEAN_TYPES) {}
