#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void AnyKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
               bool keep_dim, DenseTensor* out) {
  PHI_OPEN_KERNEL(any, T, AnyInferMeta, ctx, x, dims, keep_dim, out);
  reduce::Run<kps::LogicalOrFunctor, T, bool>(ctx, x, dims, out);
}

template <typename T, typename Context>
void AnyRawKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
                  bool keep_dim, bool reduce_all, DenseTensor* out) {
  PHI_OPEN_KERNEL(any_raw, T, AnyRawInferMeta, ctx, x, dims, keep_dim, reduce_all, out);
  reduce::Run<kps::LogicalOrFunctor, T, bool>(ctx, x, {dims, reduce_all}, out);
}

template <typename T, typename Context>
void AllKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
               bool keep_dim, DenseTensor* out) {
  PHI_OPEN_KERNEL(all, T, AllInferMeta, ctx, x, dims, keep_dim, out);
  reduce::Run<kps::LogicalAndFunctor, T, bool>(ctx, x, dims, out);
}

template <typename T, typename Context>
void AllRawKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
                  bool keep_dim, bool reduce_all, DenseTensor* out) {
  PHI_OPEN_KERNEL(all_raw, T, AllRawInferMeta, ctx, x, dims, keep_dim, reduce_all, out);
  reduce::Run<kps::LogicalAndFunctor, T, bool>(ctx, x, {dims, reduce_all}, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(any, phi::AnyKernel, PHI_LOGICAL_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(any_raw, phi::AnyRawKernel, PHI_LOGICAL_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(all, phi::AllKernel, PHI_LOGICAL_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(all_raw, phi::AllRawKernel, PHI_LOGICAL_TYPES) {}
