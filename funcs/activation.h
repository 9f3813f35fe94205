// Internal header: its names are not part of the API.
#pragma once

#include <cmath>
#include <cstdint>

#include "phi/common/numeric.h"
#include "phi/primitives/functors.h"

#ifdef __CUDACC__
#include "phi/primitives/fast_math.cuh"
#endif

namespace phi::funcs {

// GELU is 0 long before this bound. At -inf, which a 16-bit product may have been rounded to, its
// formulas would give NaN.
template <typename Real>
HOSTDEVICE Real FiniteBelow(Real x) {
  return kps::MaxFunctor<Real>()(x, -100);
}

template <typename T, typename Real = numeric::Wide<T>>
struct Gelu {
  HOSTDEVICE Real operator()(T input) const { return OfWide(input); }
  // For a result that will be rounded to T.
  HOSTDEVICE static Real OfWide(Real x) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 2) {
      // A third of erf's instructions. The polynomial is a minimax fit to the log2 of the normal
      // distribution's tail, which comes out within 1.4e-7. It turns upward far past 14.
      const float z = fminf(fabsf(x), 14);
      constexpr float kTerms[] = {-6.65491039e-4F, 7.76180532e-3F, -5.29611856e-2F,
                                  -0.459069878F,   -1.15111828F,   -1};
      float exponent = 2.06959903e-5F;
      for (const float term : kTerms) exponent = fmaf(exponent, z, term);
      const float tail = kps::FastExp2(exponent);
      return (x < 0 ? -z : x) * (x < 0 ? tail : 1 - tail);
    }
#endif
    return Real{0.5} * FiniteBelow(x) * (1 + std::erf(x * Real{0.7071067811865476}));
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
    if constexpr (sizeof(Real) == 4) return __fdividef(FiniteBelow(x), 1 + __expf(exponent));
#endif
    return FiniteBelow(x) / (1 + std::exp(exponent));
  }
};

// x / (1 + e^-x), for a result that will be rounded to T.
template <typename T, typename Real = numeric::Wide<T>>
struct Silu {
  HOSTDEVICE Real operator()(Real x) const {
    // At -inf the formula would give NaN.
    const Real finite = kps::MaxFunctor<Real>()(x, -1000);
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 2) return __fdividef(finite, 1 + __expf(-x));
#endif
    return finite / (1 + std::exp(-x));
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
