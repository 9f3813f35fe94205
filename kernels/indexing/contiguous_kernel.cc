#include "phi/kernels/contiguous_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/strided_copy.h"

namespace phi {

void ContiguousInferMeta(const MetaTensor& input, MetaTensor* out) {
  const ArgumentChecks check("contiguous");
  check.Dtype("input", input, kDataTypes<PHI_STORAGE_TYPES>);
  check.SetOutputs({{"out", out, input.dtype(), input.dims()}});
}

template <typename T, typename Context>
void ContiguousKernel(const Context& ctx, const DenseTensor& input, DenseTensor* out) {
  PHI_OPEN_KERNEL(contiguous, T, ContiguousInferMeta, ctx, input, out);
  funcs::CopyView(ctx, input.data(), input.meta(), out->data());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(contiguous, phi::ContiguousKernel, PHI_STORAGE_TYPES) {}

// clang-format off
PD_REGISTER_OP(contiguous)
    .Doc("Copies a view into contiguous memory.")
    .Input("input", "Any shape and strides.")
    .Output("out", "Shaped like the input.")
    .InferMeta<phi::ContiguousInferMeta>();
// clang-format on
