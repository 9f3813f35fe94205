#pragma once

#include <cmath>
#include <cstdint>

#include "phi/common/numeric.h"

namespace phi::funcs {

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

enum class Activation : uint8_t { kNone, kRelu, kGelu, kGeluTanh };

template <typename Real>
HOSTDEVICE Real Activate(Activation activation, Real x) {
  if (activation == Activation::kGelu) return Gelu<Real>()(x);
  if (activation == Activation::kGeluTanh) return ApproximateGelu<Real>()(x);
  return activation == Activation::kRelu && x < 0 ? 0 : x;
}

}  // namespace phi::funcs
