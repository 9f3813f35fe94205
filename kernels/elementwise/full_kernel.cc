#include "phi/kernels/full_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/fill.h"

template <typename T, typename Context>
void phi::FullKernel(const Context& ctx, const IntArray& shape, const Scalar& val,
                     DataType /*dtype*/, DenseTensor* out) {
  static const Op op = FindOp("full");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {}, {out});
  FullInferMeta(shape, val, kDataTypeOf<T>, MetaOutput(out));
  scope.AllocOutputs();
  funcs::set_constant(ctx, out, val);
}

PHI_REGISTER_ON_EACH_BACKEND(full, phi::FullKernel, PHI_STORAGE_TYPES) {}
