// Layer and RMS normalisation, as an op of the row engine, between a way to load a row and a way to
// store it. The variance is the mean of squared distances from the mean, in a pass of its own. A
// row whose squares overflow or underflow is measured again, scaled by a power of two.
//
//   source.Read(row, has)               Starts its loads, and returns a SourceRow.
//   sink.Prefetch(row, has)             Returns a function from a spot to its weights, or the like.
//   sink.WriteInputs(row, has, values)  May save the values as they are, and says whether to go on.
//   sink.ReadInputs(row, has, values)   The values again, since WriteInputs may have overwritten
//                                       what the source reads.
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

  HOSTDEVICE static Real Distance(Real value, Real scale, Real center) {
    return std::fma(value, scale, -center);
  }

  HOSTDEVICE Real Normalize(Real value) const {
    const Real distance = Distance(value, scale, center);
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
};

// With kKnown, which must equal the call's features, the branches on them are compiled away.
template <typename Real, typename Source, typename Sink, Features kKnown = kUnknownFeatures>
struct RowNorm {
  using Moments = RowMoments<Real>;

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

    const Real mean = has & kSubtractsMean ? MeanOf(row, inputs) : 0;
    const Real squares = SquaresAround(mean, 1, row, inputs);
    const Real padded = std::fma(squares, inverse_count, epsilon);
    Moments moments{mean, squares * inverse_count, width == 0 ? 0 : InverseRoot(padded),
                    input.is_void};
    if constexpr (Row::kHolds) {
      // The rare row starts again from memory, which costs the others no registers or barriers.
      const bool is_abandoned = row.AbandonIf(NeedsScale(padded));
      sink.Write(row, has, prefetched, inputs, moments);
      if (PHI_UNLIKELY(is_abandoned)) row.Revisit(width, *this, ScaleFor(padded, mean));
    } else {
      if (width > 0 && NeedsScale(padded))
        moments = MeasureScaled(row, inputs, ScaleFor(padded, mean), input.is_void);
      sink.Write(row, has, prefetched, inputs, moments);
    }
  }

  // The second visit to a row that was abandoned.
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE void operator()(Row& row, Real scale) const {
    const Features has = Has();
    const auto input = source.Read(row, has);
    const auto inputs = sink.ReadInputs(row, has, input.values);
    sink.Write(row, has, sink.Prefetch(row, has), inputs,
               MeasureScaled(row, inputs, scale, input.is_void));
  }

  // Below the first, squares may have underflowed, but only around a mean below the second.
  static constexpr Real kLeastVariance = sizeof(Real) == 4 ? 0x1p-100 : 0x1p-800;
  static constexpr Real kSmallMean = sizeof(Real) == 4 ? 0x1p-20 : 0x1p-160;

  HOSTDEVICE bool NeedsScale(Real padded_variance) const {
    // The squares of float16 values always fit.
    if (std::is_same_v<typename Source::Element, float16>) return false;
    // Only a mean that overflows can make NaN out of a finite row.
    return padded_variance < kLeastVariance || padded_variance == numeric::kHighest<Real> ||
           ((Has() & kSubtractsMean) && std::isnan(padded_variance));
  }

  HOSTDEVICE static Real ScaleFor(Real padded_variance, Real mean) {
    if (!(padded_variance < kLeastVariance)) return Moments::kShrink;
    return std::fabs(mean) < kSmallMean ? Moments::kGrow : 1;
  }

  template <typename Row, typename Inputs>
  HOSTDEVICE PHI_ALWAYS_INLINE Moments MeasureScaled(Row& row, const Inputs& inputs, Real scale,
                                                     bool is_void) const {
    // The second round takes out the first's rounding error, beside which epsilon is now nothing.
    Real mean = 0;
    PHI_NO_UNROLL
    for (int round = 0; round < 2 && (Has() & kSubtractsMean); ++round) {
      mean += MeanOf(row, [&](auto spot) {
        auto values = inputs(spot);
        for (Real& value : values.val)
          value = spot.exists() ? Moments::Distance(value, scale, mean) : 0;
        return values;
      });
    }
    const Real spread = SquaresAround(mean, scale, row, inputs) * inverse_count;
    // Shrinking may take epsilon to 0, and a row of equal values must still give zeros.
    const Real least = scale < 1 && spread == 0 ? kLeastVariance : 0;
    return {mean, spread, InverseRoot(spread + least + epsilon * scale * scale), is_void, scale};
  }

  // A true division, so that the mean of equal values is that value.
  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE Real MeanOf(Row& row, const Values& of) const {
    return row.Reduce(kps::AddFunctor<Real>(), [&](auto spot) { return Sum(of(spot)); }) / count;
  }

  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE static Real SquaresAround(Real mean, Real scale, Row& row,
                                                         const Values& of) {
    return row.Reduce(kps::AddFunctor<Real>(), [&](auto spot) {
      Real total = 0;
      for (const Real value : of(spot).val) {
        const Real distance = Moments::Distance(value, scale, mean);
        total = std::fma(distance, distance, total);
      }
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
