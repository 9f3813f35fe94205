// Layer and RMS normalisation, as an op of the row engine, between a way to load a row and a way to
// store it. The variance is the mean of squared distances from the mean, in a pass of its own.
//
//   source.Read(row, has)               Starts its loads, and returns a SourceRow.
//   sink.Prefetch(row, has)             Returns a function from a spot to its weights, or the like.
//   sink.WriteInputs(row, has, values)  May save the values as they are, and says whether to go on.
//   sink.Write(row, has, prefetched, values, moments)
//
// `has` is the call's Features. Both also have the op's IsAlignedTo and AnticipateShared. The
// source has Anticipate and BusyDepth(features), and the sink SharesLittle(features).
#pragma once

#include <cmath>

#include "phi/funcs/row_engine.h"
#include "phi/primitives/functors.h"

namespace phi::funcs {

// A bit for each option of a call. The source and the sink define all but the first.
using Features = uint32_t;
inline constexpr Features kSubtractsMean = 1;
inline constexpr Features kUnknownFeatures = ~Features{0};

template <typename Values>
struct SourceRow {
  Values values;  // a function of a spot, which gives zeros past the row's end
  bool is_void;   // passed on to the sink
};

template <typename Real>
struct RowMoments {
  HOSTDEVICE Real Normalize(Real value) const {
#ifdef __CUDA_ARCH__
    // nvcc might fuse a plain product with a later sum in one variant of a kernel and not another.
    if constexpr (std::is_same_v<Real, float>) return __fmul_rn(value - mean, inverse_deviation);
    if constexpr (std::is_same_v<Real, double>) return __dmul_rn(value - mean, inverse_deviation);
#endif
    return (value - mean) * inverse_deviation;
  }

  Real mean;  // 0 for an RMS norm
  Real variance;
  Real inverse_deviation;  // 0 for a row of no elements
  bool is_void;
};

// With kKnown, which must equal the call's features, the branches on them are compiled away.
template <typename Real, typename Source, typename Sink, Features kKnown = kUnknownFeatures>
struct RowNorm {
  static constexpr int kBusyDepth = Source::BusyDepth(kKnown);
  static constexpr bool kSharesLittle = kKnown != kUnknownFeatures && Sink::SharesLittle(kKnown);

  RowNorm(const Source& from, const Sink& to, int64_t columns, Real eps, Features all)
      : source(from),
        sink(to),
        width(columns),
        count(static_cast<Real>(columns > 0 ? columns : 1)),
        inverse_count(1 / count),
        epsilon(eps),
        features(all) {}

  bool IsAlignedTo(int elements) const {
    return source.IsAlignedTo(elements) && sink.IsAlignedTo(elements);
  }

  HOSTDEVICE Features Has() const { return kKnown == kUnknownFeatures ? features : kKnown; }

  RowNorm<Real, Source, Sink> General() const { return {source, sink, width, epsilon, features}; }

  template <typename Fetch>
  HOSTDEVICE void AnticipateShared(Fetch fetch) const {
    source.AnticipateShared(Has(), fetch);
    sink.AnticipateShared(Has(), fetch);
  }

  template <typename Fetch>
  HOSTDEVICE void Anticipate(int64_t index, Fetch fetch) const {
    source.Anticipate(index, Has(), fetch);
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE void operator()(Row& row) const {
    const Features has = Has();
    const auto input = source.Read(row, has);
    if constexpr (!kSharesLittle) row.LetLoadsLead();
    const auto prefetched = sink.Prefetch(row, has);
    const auto inputs = row.Keep(input.values);
    if (!sink.WriteInputs(row, has, inputs)) return;

    const kps::AddFunctor<Real> add;
    Real mean = 0;
    if (has & kSubtractsMean) {
      // A true division, so that the mean of equal values is that value.
      mean = row.Reduce(add, [&](auto spot) { return Sum(inputs(spot)); }) / count;
    }
    const Real squares = row.Reduce(add, [&](auto spot) {
      const auto values = inputs(spot);
      Real total = 0;
      for (int i = 0; i < spot.kWidth; ++i)
        total = std::fma(values[i] - mean, values[i] - mean, total);
      return spot.exists() ? total : 0;
    });
    const Real inverse = InverseRoot(std::fma(squares, inverse_count, epsilon));
    sink.Write(
        row, has, prefetched, inputs,
        RowMoments<Real>{mean, squares * inverse_count, width == 0 ? 0 : inverse, input.is_void});
  }

  template <int N>
  HOSTDEVICE static Real Sum(AlignedVector<Real, N> values) {
    for (int half = N / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) values[i] += values[i + half];
    }
    return values[0];
  }

  HOSTDEVICE static Real InverseRoot(Real value) {
#ifdef __CUDA_ARCH__
    return rsqrt(value);
#else
    return 1 / std::sqrt(value);
#endif
  }

  Source source;
  Sink sink;
  int64_t width;
  Real count;
  Real inverse_count;
  Real epsilon;
  Features features;
};

}  // namespace phi::funcs
