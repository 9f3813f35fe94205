#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/cast_kernel.h"

void phi::CastInferMeta(const MetaTensor& x, DataType out_dtype, MetaTensor* out) {
  const ArgumentChecks check("cast");
  check.Dtype("x", x, kDataTypes<PHI_STORAGE_TYPES>);
  check.Contiguous("x", x);
  check.Dtype("out_dtype", out_dtype, kDataTypes<PHI_STORAGE_TYPES>);
  check.SetOutputs({{"out", out, out_dtype, x.dims()}});
}

// clang-format off
PD_REGISTER_OP(cast)
    .Doc("Converts to another dtype. Floats round to nearest even, and fp8 saturates. A float "
         "becomes an integer by dropping its fraction and saturating; NaN gives 0. A narrower "
         "integer keeps the low bits. Anything but zero is true.")
    .Input("x", "Any shape.")
    .RequiredAttr<phi::DataType>("out_dtype", "Any dtype that x may have.")
    .Output("out", "Shaped like x.").MayAlias("x")
    .InferMeta<phi::CastInferMeta>();
// clang-format on
