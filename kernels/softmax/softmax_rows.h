// Softmax as an op of the row engine.
#pragma once

#include <cfloat>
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
#ifdef __CUDA_ARCH__
    if constexpr (!Row::kHolds && sizeof(T) <= sizeof(float)) {
      using namespace funcs::detail;
      constexpr int kMostHeldVectors =
          kMostRowBlocks * kMostBlockSegments * kMostRowThreads * kMostDepth;
      // A row that a cluster might have held has to get the same bits here.
      if (__CUDA_ARCH__ < 900 || width / kps::kVectorWidth<T> > kMostHeldVectors)
        return RunOnline(row, x[row.index()], out + row.index() * width);
    }
#endif
    Run(row, x[row.index()], out + row.index() * width);
  }

  // Joins the sums of two parts of a row, each of which is relative to its own maximum.
  struct JoinSums {
    struct Sum {
      Real largest;
      Real total;
    };

    // The maximum is finite, so that -inf has weight 0.
    HOSTDEVICE static Sum initial() { return {-FLT_MAX, 0}; }
    HOSTDEVICE Sum operator()(Sum a, Sum b) const {
      const bool a_leads = a.largest >= b.largest;
      const Sum high = a_leads ? a : b, low = a_leads ? b : a;
      return {high.largest, std::fma(low.total, Exp(low.largest - high.largest), high.total)};
    }
  };

  // For a row that is read again in each pass. Its maximum and its sum share one.
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE static void RunOnline(Row& row, const T* from, T* to) {
    const auto load = [=](auto cursor) { return cursor.Load(from); };
    const auto sum = row.Reduce(JoinSums(), [&](auto cursor) {
      const auto values = funcs::Widen(load(cursor));
      auto own = JoinSums::initial();
      for (int i = 0; i < cursor.kWidth; ++i) own.largest = std::fmax(own.largest, values[i]);
      for (int i = 0; i < cursor.kWidth; ++i) own.total += Exp(values[i] - own.largest);
      return cursor.exists() ? own : JoinSums::initial();
    });
    const Real scale = 1 / sum.total;
    row.ForEachLoaded(load, [&](auto cursor, const auto& loaded) {
      auto values = funcs::Widen(loaded);
      for (int i = 0; i < cursor.kWidth; ++i) values[i] = Exp(values[i] - sum.largest) * scale;
      cursor.Store(to, kps::ConvertVector<T>(values));
    });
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
