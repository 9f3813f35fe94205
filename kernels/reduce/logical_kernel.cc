#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void AnyKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
               bool keep_dim, DenseTensor* out) {
  static const Op op = FindOp("any");
  reduce::Call<T, Context>(op, ctx, x, out, AnyInferMeta, dims, keep_dim)
      .template Reduce<kps::LogicalOrFunctor, bool>(dims);
}

template <typename T, typename Context>
void AnyRawKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
                  bool keep_dim, bool reduce_all, DenseTensor* out) {
  static const Op op = FindOp("any_raw");
  reduce::Call<T, Context>(op, ctx, x, out, AnyRawInferMeta, dims, keep_dim, reduce_all)
      .template Reduce<kps::LogicalOrFunctor, bool>({dims, reduce_all});
}

template <typename T, typename Context>
void AllKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
               bool keep_dim, DenseTensor* out) {
  static const Op op = FindOp("all");
  reduce::Call<T, Context>(op, ctx, x, out, AllInferMeta, dims, keep_dim)
      .template Reduce<kps::LogicalAndFunctor, bool>(dims);
}

template <typename T, typename Context>
void AllRawKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
                  bool keep_dim, bool reduce_all, DenseTensor* out) {
  static const Op op = FindOp("all_raw");
  reduce::Call<T, Context>(op, ctx, x, out, AllRawInferMeta, dims, keep_dim, reduce_all)
      .template Reduce<kps::LogicalAndFunctor, bool>({dims, reduce_all});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(any, phi::AnyKernel, PHI_LOGICAL_TYPES) {
  kernel->OutputAt(0).SetDataType(phi::DataType::BOOL);
}
PHI_REGISTER_ON_EACH_BACKEND(any_raw, phi::AnyRawKernel, PHI_LOGICAL_TYPES) {
  kernel->OutputAt(0).SetDataType(phi::DataType::BOOL);
}
PHI_REGISTER_ON_EACH_BACKEND(all, phi::AllKernel, PHI_LOGICAL_TYPES) {
  kernel->OutputAt(0).SetDataType(phi::DataType::BOOL);
}
PHI_REGISTER_ON_EACH_BACKEND(all_raw, phi::AllRawKernel, PHI_LOGICAL_TYPES) {
  kernel->OutputAt(0).SetDataType(phi::DataType::BOOL);
}
