#include "phi/kernels/gelu_kernel.h"

#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/activation.h"
#include "phi/funcs/elementwise.h"

namespace phi {

template <typename T, typename Context>
void GeluKernel(const Context& ctx, const DenseTensor& x, bool approximate, DenseTensor* out) {
  static const Op op = FindOp("gelu");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x}, {out});
  GeluInferMeta(x, approximate, MetaOutput(out));
  scope.AllocOutputs();
  if (approximate) {
    funcs::ElementwiseKernel<T>(ctx, {&x}, out, funcs::ApproximateGelu<T>());
  } else {
    funcs::ElementwiseKernel<T>(ctx, {&x}, out, funcs::Gelu<T>());
  }
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(gelu, phi::GeluKernel, PHI_FLOAT_TYPES) {}
