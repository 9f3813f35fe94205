// Softmax as an op of the row engine.
#pragma once

#include <cmath>

#include "phi/funcs/row_engine.h"
#include "phi/primitives/functors.h"

#ifdef __CUDACC__
#include "phi/primitives/fast_math.cuh"
#endif

namespace phi::softmax {

template <typename T>
struct SoftmaxRows {
  using Real = numeric::Wide<T>;
  static constexpr int kBusyDepth = sizeof(T) == 2 ? 4 : 2;
  static constexpr bool kSharesLittle = true;

  SoftmaxRows General() const { return *this; }
  bool IsAlignedTo(int elements) const {
    return kps::IsAligned(x, elements * sizeof(T)) && kps::IsAligned(out, elements * sizeof(T));
  }

  template <typename Fetch>
  HOSTDEVICE void AnticipateShared(Fetch /*fetch*/) const {}
  template <typename Fetch>
  HOSTDEVICE void Anticipate(int64_t index, Fetch fetch) const {
    fetch(x + index * width);
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE void operator()(Row& row) const {
    Run(row, x + row.index() * width, out + row.index() * width);
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE static void Run(Row& row, const T* from, T* to) {
    const auto loaded = row.Keep([=](auto spot) { return spot.Load(from); });
    const Real largest =
        Reduce(row, kps::MaxFunctor<Real>(), [&](auto spot) { return funcs::Widen(loaded(spot)); });
    const auto powers = row.Keep([=](auto spot) {
      auto values = funcs::Widen(loaded(spot));
      for (int i = 0; i < spot.kWidth; ++i) values[i] = Exp(values[i] - largest);
      return values;
    });
    const Real scale = 1 / Reduce(row, kps::AddFunctor<Real>(), powers);
    row.ForEach([&](auto spot) {
      auto values = powers(spot);
      for (int i = 0; i < spot.kWidth; ++i) values[i] *= scale;
      spot.Store(to, kps::ConvertVector<T>(values));
    });
  }

  template <typename Row, typename Reducer, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE static Real Reduce(Row& row, Reducer reducer, const Values& of) {
    return row.Reduce(reducer, [&](auto spot) {
      const auto values = of(spot);
      Real total = values[0];
      for (int i = 1; i < spot.kWidth; ++i) total = reducer(total, values[i]);
      return spot.exists() ? total : reducer.initial();
    });
  }

  HOSTDEVICE static Real Exp(Real value) {
#ifdef __CUDA_ARCH__
    // Its error, and its flushing of subnormal results, are far below the rounding of a 16-bit sum.
    if constexpr (sizeof(T) == 2) return kps::FastExp2(value * kps::kLog2E);
#endif
    return std::exp(value);
  }

  const T* x;
  T* out;
  int64_t width;
};

}  // namespace phi::softmax
