#include "phi/kernels/scale_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/primitives/functors.h"

namespace phi {
namespace {

template <typename T, typename Number = numeric::Wide<T>>
struct Scale {
  HOSTDEVICE Number operator()(T x) const {
    const kps::AddFunctor<Number> add;
    const kps::MulFunctor<Number> multiply;
    if (!bias_after_scale) return multiply(scale, add(x, bias));
    if constexpr (std::is_integral_v<T>) {
      return add(multiply(scale, x), bias);
    } else {
      return std::fma(scale, Number{x}, bias);  // spelled out, so that both backends fuse it
    }
  }

  Number scale;
  Number bias;
  bool bias_after_scale;
};

}  // namespace

template <typename T, typename Context>
void ScaleKernel(const Context& ctx, const DenseTensor& x, const Scalar& scale, const Scalar& bias,
                 bool bias_after_scale, DenseTensor* out) {
  static const Op op = FindOp("scale");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x}, {out});
  ScaleInferMeta(x, scale, bias, bias_after_scale, MetaOutput(out));
  scope.AllocOutputs();
  using Number = numeric::Wide<T>;
  funcs::ElementwiseKernel<T>(ctx, {&x}, out,
                              Scale<T>{scale.to<Number>(), bias.to<Number>(), bias_after_scale});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(scale, phi::ScaleKernel, PHI_ARITHMETIC_TYPES) {}
