#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/funcs/reduce/shape.h"
#include "phi/kernels/softmax_kernel.h"

void phi::SoftmaxInferMeta(const MetaTensor& x, int axis, MetaTensor* out) {
  const ArgumentChecks check("softmax");
  check.Dtype("x", x, kFloatDataTypes);
  check.Contiguous("x", x);
  funcs::CheckedAxis("softmax", axis, x.dims().size());
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

// clang-format off
PD_REGISTER_OP(softmax)
    .Doc("exp(x) over its sum along one axis, in float32 or wider. -inf gives 0. A line that holds "
         "NaN or +inf, or only -inf, gives NaN.")
    .Input("x", "Any shape.")
    .Attr("axis", -1, "The last is the fast one.")
    .Output("out", "Like x.").MayAlias("x")
    .InferMeta<phi::SoftmaxInferMeta>();
// clang-format on
