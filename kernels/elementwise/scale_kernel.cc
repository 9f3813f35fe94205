#include "phi/kernels/scale_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/funcs/unary_op.h"
#include "phi/primitives/functors.h"

namespace phi {

void ScaleInferMeta(const MetaTensor& x, const Scalar& scale, const Scalar& bias,
                    bool /*bias_after_scale*/, MetaTensor* out) {
  const ArgumentChecks check("scale");
  check.Dtype("x", x, kDataTypes<PHI_ARITHMETIC_TYPES>);
  if (x.dtype() == DataType::INT32 || x.dtype() == DataType::INT64) {
    // Dropping the fraction would quietly turn a scale of 0.5 into 0.
    for (const auto& [name, number] : {std::pair("scale", &scale), std::pair("bias", &bias)}) {
      check.That(elementwise::Fits(*number, x.dtype()) && std::fmod(number->to<double>(), 1) == 0,
                 "%s must be a whole number that fits in x's %s, but is %s", name, x.dtype(),
                 *number);
    }
  }
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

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
  PHI_OPEN_KERNEL(scale, T, ScaleInferMeta, ctx, x, scale, bias, bias_after_scale, out);
  using Number = numeric::Wide<T>;
  funcs::ElementwiseKernel<T>(ctx, {&x}, out,
                              Scale<T>{scale.to<Number>(), bias.to<Number>(), bias_after_scale});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(scale, phi::ScaleKernel, PHI_ARITHMETIC_TYPES) {}

// clang-format off
PD_REGISTER_OP(scale)
    .Doc("scale * x + bias. 16-bit floats are computed in float32, and integers wrap around.")
    .With(phi::funcs::UnaryTensors)
    .Attr("scale", phi::Scalar(1.0), "The factor; a whole number if x holds integers.")
    .Attr("bias", phi::Scalar(0.0), "The term; a whole number if x holds integers.")
    .Attr("bias_after_scale", true, "False gives scale * (x + bias).")
    .InferMeta<phi::ScaleInferMeta>();
// clang-format on
