#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void MaxKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
               DenseTensor* out) {
  PHI_OPEN_KERNEL(max, T, MaxInferMeta, ctx, x, dims, keep_dim, out);
  reduce::Run<kps::MaxFunctor, T>(ctx, x, dims, out);
}

template <typename T, typename Context>
void MaxRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                  bool reduce_all, DenseTensor* out) {
  PHI_OPEN_KERNEL(max_raw, T, MaxRawInferMeta, ctx, x, dims, keep_dim, reduce_all, out);
  reduce::Run<kps::MaxFunctor, T>(ctx, x, {dims, reduce_all}, out);
}

template <typename T, typename Context>
void MinKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
               DenseTensor* out) {
  PHI_OPEN_KERNEL(min, T, MinInferMeta, ctx, x, dims, keep_dim, out);
  reduce::Run<kps::MinFunctor, T>(ctx, x, dims, out);
}

template <typename T, typename Context>
void MinRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                  bool reduce_all, DenseTensor* out) {
  PHI_OPEN_KERNEL(min_raw, T, MinRawInferMeta, ctx, x, dims, keep_dim, reduce_all, out);
  reduce::Run<kps::MinFunctor, T>(ctx, x, {dims, reduce_all}, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(max, phi::MaxKernel, PHI_MAX_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(max_raw, phi::MaxRawKernel, PHI_MAX_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(min, phi::MinKernel, PHI_MIN_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(min_raw, phi::MinRawKernel, PHI_MIN_TYPES) {}
