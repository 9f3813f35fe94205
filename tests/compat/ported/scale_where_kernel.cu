// out = condition ? factor * x : x, and its magnitude, in the manner of a newer Paddle file.
#ifdef PADDLE_WITH_CUDA
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/funcs/broadcast_function.h"
#include "paddle/phi/kernels/funcs/complex_functors.h"
#include "paddle/phi/kernels/where_kernel.h"

namespace phi {

template <typename T>
struct CondFunctor {
  using MPType = typename phi::dtype::MPTypeTrait<T>::Type;

  inline HOSTDEVICE T operator()(const bool condition, const T x) const {
    return condition ? static_cast<T>(factor * static_cast<MPType>(x)) : x;
  }
  MPType factor;
};

template <typename T>
struct MagnitudeFunctor {
  __device__ __forceinline__ dtype::Real<T> operator()(const T x) const {
    if (phi::dtype::isnan(x)) return static_cast<dtype::Real<T>>(0);
    return static_cast<dtype::Real<T>>(abs(static_cast<typename CondFunctor<T>::MPType>(x)));
  }
};

template <typename T, typename Context>
void ScaleWhereKernel(const Context& dev_ctx, const DenseTensor& condition, const DenseTensor& x,
                      const Scalar& factor, DenseTensor* out, DenseTensor* magnitude) {
  PD_CHECK(condition.dims() == x.dims(), "The shapes ", condition.dims(), " and ", x.dims(),
           " differ.");
  dev_ctx.template Alloc<T>(out);
  std::vector<const DenseTensor*> ins = {&condition, &x};
  std::vector<DenseTensor*> outs = {out};
  funcs::ElementwiseKernel<T>(dev_ctx, ins, &outs,
                              CondFunctor<T>{factor.to<typename CondFunctor<T>::MPType>()});
  if (!x.lod().empty()) out->set_lod(x.lod());
  if (magnitude == nullptr) return;

  *magnitude = phi::EmptyLike<dtype::Real<T>>(dev_ctx, x);
  ins = {out};
  outs = {magnitude};
  funcs::ElementwiseKernel<dtype::Real<T>>(dev_ctx, ins, &outs, MagnitudeFunctor<T>());
}

}  // namespace phi

#if CUDA_VERSION >= 11000 && defined(PADDLE_CUDA_BF16)
PD_REGISTER_KERNEL(scale_where, KPS, ALL_LAYOUT, phi::ScaleWhereKernel, float, phi::float16,
                   phi::bfloat16, phi::complex64, phi::complex128) {
  kernel->InputAt(0).SetDataType(phi::DataType::BOOL);
  kernel->OutputAt(1).SetDataType(phi::dtype::ToReal(kernel_key.dtype()));
}
#endif
#endif
