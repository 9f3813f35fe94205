#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {
namespace {

// Reads a tensor of any of Types as elements of To, so that the rare pairs of dtypes share kernels.
template <typename To, typename... Types>
struct ConvertingSource {
  HOSTDEVICE To operator[](int64_t i) const { return Read(data, dtype, offset + i); }
  HOSTDEVICE ConvertingSource operator+(int64_t i) const { return {data, dtype, offset + i}; }

  [[gnu::noinline]] HOSTDEVICE static To Read(const void* data, DataType dtype, int64_t i) {
    To value{};
    ((dtype == kDataTypeOf<Types> ? value = numeric::Convert<To>(static_cast<const Types*>(data)[i])
                                  : value),
     ...);
    return value;
  }

  const void* data;
  DataType dtype;
  int64_t offset;
};

// The other output type that T has kernels of its own for.
template <typename T>
using Widened = std::conditional_t<std::is_integral_v<T>, int64_t, numeric::Wide<T>>;

template <typename... Types, typename Context>
void SumConverted(const Context& ctx, const DenseTensor& x, const funcs::ReduceShape& shape,
                  DenseTensor* out) {
  const auto sum_if_chosen = [&](auto zero) {
    using To = decltype(zero);
    if (out->dtype() != kDataTypeOf<To>) return;
    funcs::detail::Reduce<kps::AddFunctor>(ctx,
                                           ConvertingSource<To, Types...>{x.data(), x.dtype(), 0},
                                           shape, kps::IdentityFunctor<To>(), out->data<To>());
  };
  (sum_if_chosen(Types{}), ...);
}

template <typename T, typename Context>
void Sum(const Context& ctx, const DenseTensor& x, const reduce::Axes& axes, DenseTensor* out) {
  if (out->dtype() == kDataTypeOf<T>) return reduce::Run<kps::AddFunctor, T>(ctx, x, axes, out);
  if (out->dtype() == kDataTypeOf<Widened<T>>)
    return reduce::Run<kps::AddFunctor, T, Widened<T>>(ctx, x, axes, out);
  SumConverted<PHI_SUM_TYPES>(ctx, x, reduce::ShapeOf(x, axes), out);
}

}  // namespace

template <typename T, typename Context>
void SumKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, DataType out_dtype,
               bool keep_dim, DenseTensor* out) {
  PHI_OPEN_KERNEL(sum, T, SumInferMeta, ctx, x, dims, out_dtype, keep_dim, out);
  Sum<T>(ctx, x, dims, out);
}

template <typename T, typename Context>
void SumRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                  bool reduce_all, DataType out_dtype, DenseTensor* out) {
  PHI_OPEN_KERNEL(sum_raw, T, SumRawInferMeta, ctx, x, dims, keep_dim, reduce_all, out_dtype, out);
  Sum<T>(ctx, x, {dims, reduce_all}, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(sum, phi::SumKernel, PHI_SUM_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(sum_raw, phi::SumRawKernel, PHI_SUM_TYPES) {}
