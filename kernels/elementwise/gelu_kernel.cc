#include "phi/kernels/gelu_kernel.h"

#include "phi/funcs/activation.h"
#include "phi/funcs/unary_op.h"

namespace phi {

void GeluInferMeta(const MetaTensor& x, bool /*approximate*/, MetaTensor* out) {
  funcs::InferUnary("gelu", x, kFloatDataTypes, out);
}

template <typename T, typename Context>
void GeluKernel(const Context& ctx, const DenseTensor& x, bool approximate, DenseTensor* out) {
  PHI_OPEN_KERNEL(gelu, T, GeluInferMeta, ctx, x, approximate, out);
  if (approximate) {
    funcs::ElementwiseKernel<T>(ctx, {&x}, out, funcs::ApproximateGelu<T>());
  } else {
    funcs::ElementwiseKernel<T>(ctx, {&x}, out, funcs::Gelu<T>());
  }
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(gelu, phi::GeluKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(gelu)
    .Doc("x / 2 * (1 + erf(x / sqrt(2))). 16-bit floats are computed in float32.")
    .With(phi::funcs::UnaryTensors)
    .Attr("approximate", false, "True replaces the erf with tanh(sqrt(2 / pi) * (x + 0.044715 x^3)).")
    .InferMeta<phi::GeluInferMeta>();
// clang-format on
