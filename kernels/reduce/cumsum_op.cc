#include "kernels/reduce/cumsum_lines.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/cumsum_kernel.h"

namespace phi {
namespace {

size_t Scratch(const KernelContext& call) {
  if (is_cpu_place(call.GetDeviceContext<DeviceContext>().GetPlace())) return 0;
  const DenseTensor& x = call.InputAt(0);
  return reduce::Lines::Of(x.dims(), call.AttrAt<Scalar>(0), call.AttrAt<bool>(1))
             .ScratchElements() *
         SizeOf(x.dtype());
}

}  // namespace

void CumsumInferMeta(const MetaTensor& x, const Scalar& axis, bool flatten, bool /*exclusive*/,
                     bool /*reverse*/, MetaTensor* out) {
  const ArgumentChecks check("cumsum");
  check.Dtype("x", x, kDataTypes<int32_t, int64_t>);
  check.Contiguous("x", x);
  const reduce::Lines lines = reduce::Lines::Of(x.dims(), axis, flatten);
  check.SetOutputs({{"out", out, x.dtype(), flatten ? DDim{lines.length} : x.dims()}});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(cumsum)
    .Doc("Running sums of integers, which wrap around.")
    .Input("x", "Any shape.")
    .Attr("axis", phi::Scalar(-1), "The axis to sum along.")
    .Attr("flatten", false, "Sums all of x in order, into a vector.")
    .Attr("exclusive", false, "Leaves each element out of its own sum.")
    .Attr("reverse", false, "Sums from the end.")
    .Output("out", "Like x.").MayAlias("x")
    .InferMeta<phi::CumsumInferMeta>().Workspace(phi::Scratch);
// clang-format on
