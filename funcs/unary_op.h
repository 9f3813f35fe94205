// An op of one input and no attributes is a functor and a line, at global scope:
//
//   template <typename T>
//   struct Relu {
//     HOSTDEVICE T operator()(T x) const { return x < T(0) ? T(0) : x; }
//   };
//
//   PHI_REGISTER_UNARY_OP(relu, Relu, float, phi::float16).Doc("max(x, 0).");
//
// That defines its shape function, its kernels for each backend and dtype, and its schema. An op
// with attributes writes its own kernel, and can still use the two functions below.
//
// Internal names: InferUnary, UnaryTensors.
#pragma once

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"

namespace phi::funcs {

// x has one of `dtypes`, and `out` is like it.
inline void InferUnary(const char* op, const MetaTensor& x, ArrayView<DataType> dtypes,
                       MetaTensor* out) {
  const ArgumentChecks check(op);
  check.Dtype("x", x, dtypes);
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

// For OpSchemaBuilder::With.
inline OpSchemaBuilder& UnaryTensors(OpSchemaBuilder& op) {
  return op.Input("x", "Any shape and strides.").Output("out", "Shaped like x.").MayAlias("x");
}

}  // namespace phi::funcs

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of templates and types.
#define PHI_REGISTER_UNARY_OP(name, Functor, ...)                                    \
  static void phi_infer_##name(const ::phi::MetaTensor& x, ::phi::MetaTensor* out) { \
    ::phi::funcs::InferUnary(#name, x, ::phi::kDataTypes<__VA_ARGS__>, out);         \
  }                                                                                  \
  template <typename T, typename Context>                                            \
  void phi_unary_##name(const Context& ctx, const ::phi::DenseTensor& x,             \
                        ::phi::DenseTensor* out) {                                   \
    PHI_OPEN_KERNEL(name, T, phi_infer_##name, ctx, x, out);                         \
    ::phi::funcs::ElementwiseKernel<T>(ctx, {&x}, out, Functor<T>());                \
  }                                                                                  \
  PHI_REGISTER_ON_EACH_BACKEND(name, phi_unary_##name, __VA_ARGS__) {}               \
  PD_REGISTER_OP(name).With(::phi::funcs::UnaryTensors).InferMeta<phi_infer_##name>()
// NOLINTEND(bugprone-macro-parentheses)
