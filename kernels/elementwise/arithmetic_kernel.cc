#include "phi/kernels/arithmetic_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/primitives/functors.h"

namespace phi {
namespace {

void Infer(const char* op, const MetaTensor& x, const MetaTensor& y, MetaTensor* out) {
  const ArgumentChecks check(op);
  check.Dtype("x", x, kDataTypes<PHI_ARITHMETIC_TYPES>);
  check.Dtype("y", y, {x.dtype()});
  const DDim dims = funcs::BroadcastShape(x.dims(), y.dims());
  check.That(dims.size() >= 0, "x and y must broadcast together, but have shapes %s and %s",
             x.dims(), y.dims());
  for (const DenseTensor* input : {&x.tensor(), &y.tensor()}) {
    check.That(out == nullptr || !*out || &out->tensor() != input || input->dims() == dims,
               "out may be an input only if that has the result's shape %s, but it has %s", dims,
               input->dims());
  }
  check.SetOutputs({{"out", out, x.dtype(), dims}});
}

OpSchemaBuilder& WithOperands(OpSchemaBuilder& op) {
  return op.Input("x", "Any shape and strides.")
      .Input("y", "Of x's dtype, and a shape that broadcasts with x's as in NumPy. Any strides.")
      .Output("out", "Of the broadcast shape.")
      .MayAlias("x")
      .MayAlias("y");
}

}  // namespace

void AddInferMeta(const MetaTensor& x, const MetaTensor& y, MetaTensor* out) {
  Infer("add", x, y, out);
}

void MultiplyInferMeta(const MetaTensor& x, const MetaTensor& y, MetaTensor* out) {
  Infer("multiply", x, y, out);
}

template <typename T, typename Context>
void AddKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y, DenseTensor* out) {
  PHI_OPEN_KERNEL(add, T, AddInferMeta, ctx, x, y, out);
  funcs::BroadcastKernel<T>(ctx, {&x, &y}, out, kps::AddFunctor<T>());
}

template <typename T, typename Context>
void MultiplyKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                    DenseTensor* out) {
  PHI_OPEN_KERNEL(multiply, T, MultiplyInferMeta, ctx, x, y, out);
  funcs::BroadcastKernel<T>(ctx, {&x, &y}, out, kps::MulFunctor<T>());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(add, phi::AddKernel, PHI_ARITHMETIC_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(multiply, phi::MultiplyKernel, PHI_ARITHMETIC_TYPES) {}

// clang-format off
PD_REGISTER_OP(add)
    .Doc("x + y, correctly rounded. Integers wrap around.")
    .With(phi::WithOperands)
    .InferMeta<phi::AddInferMeta>();

PD_REGISTER_OP(multiply)
    .Doc("x * y, correctly rounded. Integers wrap around.")
    .With(phi::WithOperands)
    .InferMeta<phi::MultiplyInferMeta>();
// clang-format on
