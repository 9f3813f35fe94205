#include "phi/kernels/gelu_kernel.h"

#include <cmath>

#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"

namespace phi {
namespace {

template <typename T, typename Real = numeric::Wide<T>>
struct Gelu {
  HOSTDEVICE Real operator()(T input) const {
    const Real x = input;
    return Real{0.5} * x * (1 + std::erf(x * Real{0.7071067811865476}));
  }
};

// (1 + tanh(u)) / 2 is 1 / (1 + exp(-2 u)), which is cheaper and does not cancel.
template <typename T, typename Real = numeric::Wide<T>>
struct ApproximateGelu {
  HOSTDEVICE Real operator()(T input) const {
    constexpr double kMinusTwoRoot = -1.5957691216057308;  // -2 sqrt(2 / pi)
    const Real x = input;
    const Real exponent = x * (Real{kMinusTwoRoot} + Real{0.044715 * kMinusTwoRoot} * x * x);
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Real) == 4) return __fdividef(x, 1 + __expf(exponent));
#endif
    return x / (1 + std::exp(exponent));
  }
};

}  // namespace

template <typename T, typename Context>
void GeluKernel(const Context& ctx, const DenseTensor& x, bool approximate, DenseTensor* out) {
  static const Op op = FindOp("gelu");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x}, {out});
  GeluInferMeta(x, approximate, MetaOutput(out));
  scope.AllocOutputs();
  if (approximate) {
    funcs::ElementwiseKernel<T>(ctx, {&x}, out, ApproximateGelu<T>());
  } else {
    funcs::ElementwiseKernel<T>(ctx, {&x}, out, Gelu<T>());
  }
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(gelu, phi::GeluKernel, PHI_FLOAT_TYPES) {}
