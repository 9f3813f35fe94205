#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/scale_kernel.h"

void phi::ScaleInferMeta(const MetaTensor& x, const Scalar& scale, const Scalar& bias,
                         bool /*bias_after_scale*/, MetaTensor* out) {
  const ArgumentChecks check("scale");
  check.Dtype("x", x, kDataTypes<PHI_ARITHMETIC_TYPES>);
  check.Contiguous("x", x);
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

// clang-format off
PD_REGISTER_OP(scale)
    .Doc("scale * x + bias. 16-bit floats are computed in float32, and integers wrap around.")
    .Input("x", "Any shape.")
    .Attr("scale", phi::Scalar(1.0), "The factor; a whole number if x holds integers.")
    .Attr("bias", phi::Scalar(0.0), "The term; a whole number if x holds integers.")
    .Attr("bias_after_scale", true, "False gives scale * (x + bias).")
    .Output("out", "Shaped like x.").MayAlias("x")
    .InferMeta<phi::ScaleInferMeta>();
// clang-format on
