#include "phi/kernels/arithmetic_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/primitives/functors.h"

namespace phi {

template <typename T, typename Context>
void AddKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y, DenseTensor* out) {
  static const Op op = FindOp("add");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, y}, {out});
  AddInferMeta(x, y, MetaOutput(out));
  scope.AllocOutputs();
  funcs::BroadcastKernel<T>(ctx, {&x, &y}, out, kps::AddFunctor<T>());
}

template <typename T, typename Context>
void MultiplyKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                    DenseTensor* out) {
  static const Op op = FindOp("multiply");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, y}, {out});
  MultiplyInferMeta(x, y, MetaOutput(out));
  scope.AllocOutputs();
  funcs::BroadcastKernel<T>(ctx, {&x, &y}, out, kps::MulFunctor<T>());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(add, phi::AddKernel, PHI_ARITHMETIC_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(multiply, phi::MultiplyKernel, PHI_ARITHMETIC_TYPES) {}
