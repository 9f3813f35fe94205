#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void MaxKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
               DenseTensor* out) {
  static const Op op = FindOp("max");
  reduce::Call<T, Context>(op, ctx, x, out, MaxInferMeta, dims, keep_dim)
      .template Reduce<kps::MaxFunctor>(dims);
}

template <typename T, typename Context>
void MaxRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                  bool reduce_all, DenseTensor* out) {
  static const Op op = FindOp("max_raw");
  reduce::Call<T, Context>(op, ctx, x, out, MaxRawInferMeta, dims, keep_dim, reduce_all)
      .template Reduce<kps::MaxFunctor>({dims, reduce_all});
}

template <typename T, typename Context>
void MinKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
               DenseTensor* out) {
  static const Op op = FindOp("min");
  reduce::Call<T, Context>(op, ctx, x, out, MinInferMeta, dims, keep_dim)
      .template Reduce<kps::MinFunctor>(dims);
}

template <typename T, typename Context>
void MinRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                  bool reduce_all, DenseTensor* out) {
  static const Op op = FindOp("min_raw");
  reduce::Call<T, Context>(op, ctx, x, out, MinRawInferMeta, dims, keep_dim, reduce_all)
      .template Reduce<kps::MinFunctor>({dims, reduce_all});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(max, phi::MaxKernel, PHI_MAX_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(max_raw, phi::MaxRawKernel, PHI_MAX_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(min, phi::MinKernel, PHI_MIN_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(min_raw, phi::MinRawKernel, PHI_MIN_TYPES) {}
