#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/full_kernel.h"

void phi::FullInferMeta(const IntArray& shape, const Scalar& val, DataType dtype, MetaTensor* out) {
  const ArgumentChecks check("full");
  check.Dtype("dtype", dtype, kDataTypes<PHI_STORAGE_TYPES>);
  check.That(elementwise::Fits(val, dtype), "val must fit in %s, but is %s", dtype, val);
  check.SetOutputs({{"out", out, dtype, check.Shape("shape", shape)}});
}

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
