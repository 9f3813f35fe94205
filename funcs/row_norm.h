// Layer and RMS normalisation, as an op of the row engine, between a way to load a row and a way to
// store it. The variance is the mean of squared distances from the mean, in a pass of its own. A
// row whose squares overflow or underflow is measured again, scaled by a power of two.
//
//   source.Read(row, has)               Starts its loads, and returns a SourceRow.
//   sink.Prefetch(row, has)             Returns a function from a spot to its weights, or the like.
//   sink.WriteInputs(row, has, values)  May save the values as they are, and says whether to go on.
//   sink.Write(row, has, prefetched, values, moments)
//
// `has` is the call's Features. Both also have the op's IsAlignedTo and AnticipateShared. The
// source has its Element type, Anticipate and BusyDepth(features), and the sink
// SharesLittle(features).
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

// Of a row times `scale`, which is 1, kGrow or kShrink.
template <typename Real>
struct RowMoments {
  // Either brings the squares of a row that needs it well into range.
  static constexpr Real kGrow = sizeof(Real) == 4 ? 0x1p96 : 0x1p768;
  static constexpr Real kShrink = 1 / kGrow;

  HOSTDEVICE Real Normalize(Real value) const {
    const Real distance = std::fma(value, pending_scale, -center);
#ifdef __CUDA_ARCH__
    // nvcc might fuse a plain product with a later sum in one variant of a kernel and not another.
    if constexpr (std::is_same_v<Real, float>) return __fmul_rn(distance, factor);
    if constexpr (std::is_same_v<Real, double>) return __dmul_rn(distance, factor);
#endif
    return distance * factor;
  }

  // These three are of the row itself.
  HOSTDEVICE Real mean() const { return Unscale(center); }
  HOSTDEVICE Real variance() const { return Unscale(Unscale(spread)); }
  HOSTDEVICE Real inverse_deviation() const { return factor * scale; }

  HOSTDEVICE Real Unscale(Real value) const {
    return value * (scale == 1 ? 1 : scale < 1 ? kGrow : kShrink);
  }

  Real center;  // the mean, or 0 for an RMS norm
  Real spread;  // the variance
  Real factor;  // 1 / sqrt(variance + epsilon), or 0 for a row of no elements
  bool is_void;
  Real scale = 1;
  Real pending_scale = 1;  // the same, unless the values that the sink gets have been scaled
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
    auto inputs = row.Keep(input.values);
    if (!sink.WriteInputs(row, has, inputs)) return;

    const Real mean = has & kSubtractsMean ? MeanOf(row, inputs) : 0;
    const Real squares = SquaresAround(mean, row, inputs);
    const Real padded = std::fma(squares, inverse_count, epsilon);
    RowMoments<Real> moments{mean, squares * inverse_count, InverseRoot(padded), input.is_void};
    // The squares of float16 values always fit.
    if constexpr (!std::is_same_v<typename Source::Element, float16>) {
      const bool fits = padded >= kLeastVariance && padded < numeric::kHighest<Real>;
      if (PHI_UNLIKELY(row.AnyInGroup(!fits))) MeasureScaled(row, inputs, padded, &moments);
    }
    if (width == 0) moments.factor = 0;
    sink.Write(row, has, prefetched, inputs, moments);
  }

  // Below the first, squares may have underflowed, but only around a mean below the second.
  static constexpr Real kLeastVariance = sizeof(Real) == 4 ? 0x1p-100 : 0x1p-800;
  static constexpr Real kSmallMean = sizeof(Real) == 4 ? 0x1p-20 : 0x1p-160;

  // A row that fits goes through the passes only for its group's sake, and keeps its moments.
  template <typename Row, typename Inputs>
  HOSTDEVICE PHI_ALWAYS_INLINE void MeasureScaled(Row& row, Inputs& inputs, Real padded,
                                                  RowMoments<Real>* moments) const {
    Real scale = 1;
    if (!(padded < numeric::kHighest<Real>)) scale = moments->kShrink;
    if (padded < kLeastVariance && std::fabs(moments->center) < kSmallMean) scale = moments->kGrow;
    const Real pending = Row::kHolds ? 1 : scale;
    if constexpr (Row::kHolds) {
      row.ForEach([&](auto spot) {
        for (Real& value : inputs(spot).val) value *= scale;
      });
    }
    const auto scaled_less = [&](Real center) {
      return [&, center](auto spot) {
        auto values = inputs(spot);
        for (Real& value : values.val)
          value = spot.exists() ? std::fma(value, pending, -center) : 0;
        return values;
      };
    };
    // The second round takes out the first's rounding error, beside which epsilon is now nothing.
    Real mean = 0;
    PHI_NO_UNROLL
    for (int round = 0; round < 2 && (Has() & kSubtractsMean); ++round)
      mean += MeanOf(row, scaled_less(mean));
    const Real spread = SquaresAround(0, row, scaled_less(mean)) * inverse_count;
    if (scale == 1) return;
    // Shrinking may take epsilon to 0, and a row of equal values must still give zeros.
    const Real least = scale < 1 ? kLeastVariance : 0;
    const Real factor = InverseRoot(spread + (spread == 0 ? least : 0) + epsilon * scale * scale);
    *moments = {mean, spread, factor, moments->is_void, scale, pending};
  }

  // A true division, so that the mean of equal values is that value.
  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE Real MeanOf(Row& row, const Values& of) const {
    return row.Reduce(kps::AddFunctor<Real>(), [&](auto spot) { return Sum(of(spot)); }) / count;
  }

  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE static Real SquaresAround(Real mean, Row& row, const Values& of) {
    return row.Reduce(kps::AddFunctor<Real>(), [&](auto spot) {
      const auto values = of(spot);
      Real total = 0;
      for (int i = 0; i < spot.kWidth; ++i)
        total = std::fma(values[i] - mean, values[i] - mean, total);
      return spot.exists() ? total : 0;
    });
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
