#include "phi/kernels/full_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/fill.h"

namespace phi {

void FullInferMeta(const IntArray& shape, const Scalar& val, DataType dtype, MetaTensor* out) {
  const ArgumentChecks check("full");
  check.Dtype("dtype", dtype, kDataTypes<PHI_STORAGE_TYPES>);
  check.That(elementwise::Fits(val, dtype), "val must fit in %s, but is %s", dtype, val);
  check.SetOutputs({{"out", out, dtype, check.Shape("shape", shape)}});
}

template <typename T, typename Context>
void FullKernel(const Context& ctx, const IntArray& shape, const Scalar& val, DataType /*dtype*/,
                DenseTensor* out) {
  PHI_OPEN_KERNEL(full, T, FullInferMeta, ctx, shape, val, kDataTypeOf<T>, out);
  funcs::set_constant(ctx, out, val);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(full, phi::FullKernel, PHI_STORAGE_TYPES) {}

// clang-format off
PD_REGISTER_OP(full)
    .Doc("Makes a tensor of one value.")
    .RequiredAttr<phi::IntArray>("shape", "The shape of out.")
    .RequiredAttr<phi::Scalar>("val", "The value. An integer dtype drops its fraction, and must hold the rest.")
    .Attr("dtype", phi::DataType::FLOAT32, "The dtype of out.")
    .Output("out", "The tensor.")
    .DtypeFrom("dtype")
    .InferMeta<phi::FullInferMeta>();
// clang-format on
