#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/gelu_kernel.h"

void phi::GeluInferMeta(const MetaTensor& x, bool /*approximate*/, MetaTensor* out) {
  const ArgumentChecks check("gelu");
  check.Dtype("x", x, kFloatDataTypes);
  check.Contiguous("x", x);
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

// clang-format off
PD_REGISTER_OP(gelu)
    .Doc("x / 2 * (1 + erf(x / sqrt(2))). 16-bit floats are computed in float32.")
    .Input("x", "Any shape.")
    .Attr("approximate", false, "True replaces the erf with tanh(sqrt(2 / pi) * (x + 0.044715 x^3)).")
    .Output("out", "Shaped like x.").MayAlias("x")
    .InferMeta<phi::GeluInferMeta>();
// clang-format on
