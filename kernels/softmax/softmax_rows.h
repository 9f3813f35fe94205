// Softmax as an op of the row engine.
#pragma once

#include <cmath>

#include "kernels/softmax/tuning.h"
#include "phi/funcs/row_engine.h"
#include "phi/funcs/rows/layout.h"
#include "phi/primitives/functors.h"
#include "phi/primitives/reduce.h"

#ifdef __CUDACC__
#include "phi/primitives/fast_math.cuh"
#endif

namespace phi::softmax {

template <typename T>
struct SoftmaxRows {
  using Real = numeric::Wide<T>;
  static constexpr int kBusyDepth = sizeof(T) == 2 ? tuning::kBusyDepth16Bit : tuning::kBusyDepth;
  static constexpr bool kSharesLittle = true;

  bool IsAlignedTo(int elements) const {
    return x.AreAlignedTo(elements) && kps::IsAligned(out, elements * sizeof(T));
  }

  template <typename Fetch>
  HOSTDEVICE void Anticipate(int64_t index, Fetch fetch) const {
    fetch(x[index]);
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE void operator()(Row& row) const {
    Run(row, x[row.index()], out + row.index() * width);
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE static void Run(Row& row, const T* from, T* to) {
    const auto loaded = row.Keep([=](auto cursor) { return cursor.Load(from); });
    const Real largest = Reduce(row, kps::MaxFunctor<Real>(),
                                [&](auto cursor) { return funcs::Widen(loaded(cursor)); });
    const auto powers = row.Keep([=](auto cursor) {
      auto values = funcs::Widen(loaded(cursor));
      for (int i = 0; i < cursor.kWidth; ++i) values[i] = Exp(values[i] - largest);
      return values;
    });
    const Real scale = 1 / Reduce(row, kps::AddFunctor<Real>(), powers);
    row.ForEach([&](auto cursor) {
      auto values = powers(cursor);
      for (int i = 0; i < cursor.kWidth; ++i) values[i] *= scale;
      cursor.Store(to, kps::ConvertVector<T>(values));
    });
  }

  template <typename Row, typename Reducer, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE static Real Reduce(Row& row, Reducer reducer, const Values& of) {
    return row.Reduce(reducer, [&](auto cursor) {
      const Real total = kps::Reduce(of(cursor).val, reducer);
      return cursor.exists() ? total : reducer.initial();
    });
  }

  HOSTDEVICE static Real Exp(Real value) {
#ifdef __CUDA_ARCH__
    // Its error, and its flushing of subnormal results, are far below the rounding of a 16-bit sum.
    if constexpr (sizeof(T) == 2) return kps::FastExp2(value * kps::kLog2E);
#endif
    return std::exp(value);
  }

  funcs::Rows<const T> x;
  T* out;
  int64_t width;
};

}  // namespace phi::softmax
