// A row's mean and variance. The variance is the mean squared distance from the mean, in a pass of
// its own, so that a large mean does not cancel it.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cmath>

#include "phi/funcs/norm/options.h"
#include "phi/primitives/functors.h"
#include "phi/primitives/reduce.h"

namespace phi::funcs::norm {

// Of a row times `scale`, which is 1, kGrow or kShrink.
template <typename Real>
struct Moments {
  // Either brings the squares of a row that needs it well into range.
  static constexpr Real kGrow = sizeof(Real) == 4 ? 0x1p96 : 0x1p768;
  static constexpr Real kShrink = 1 / kGrow;

  HOSTDEVICE static Real Distance(Real value, Real scale, Real center) {
    // The same, but the compiler would keep a fused multiply by 1.
    return scale == 1 ? value - center : std::fma(value, scale, -center);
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
  Real scale = 1;
  bool is_void = false;
};

// Measures rows of T. `values` is a function from a cursor to its vector.
template <typename T>
class Statistics {
 public:
  using Real = numeric::Wide<T>;

  struct Measured {
    Moments<Real> moments;
    Real padded_variance;  // with epsilon
  };

  Statistics(int64_t width, Real epsilon)
      : width_(width),
        count_(static_cast<Real>(width > 0 ? width : 1)),
        inverse_count_(1 / count_),
        epsilon_(epsilon) {}

  HOSTDEVICE int64_t width() const { return width_; }

  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE Measured Measure(Row& row, Options has, const Values& values) const {
    const Real mean = has & kSubtractsMean ? MeanOf(row, values) : 0;
    const Real squares = SquaresAround(mean, 1, row, values);
    const Real padded = std::fma(squares, inverse_count_, epsilon_);
    return {{mean, squares * inverse_count_, width_ == 0 ? 0 : InverseRootInRange(padded)}, padded};
  }

  // Whether the squares overflowed or underflowed, so that the row has to be measured again.
  HOSTDEVICE static bool IsOutOfRange(const Measured& measured, Options has) {
    // The squares of float16 values always fit.
    if (std::is_same_v<T, float16>) return false;
    const Real variance = measured.padded_variance;
    // Only a mean that overflows can make NaN out of a finite row.
    return variance < kLeastVariance || variance == numeric::kHighest<Real> ||
           ((has & kSubtractsMean) && std::isnan(variance));
  }

  // The power of two that brings such a row into range.
  HOSTDEVICE static Real ScaleFor(const Measured& measured) {
    if (!(measured.padded_variance < kLeastVariance)) return Moments<Real>::kShrink;
    return std::fabs(measured.moments.center) < kSmallMean ? Moments<Real>::kGrow : 1;
  }

  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE Moments<Real> MeasureScaled(Row& row, Options has,
                                                           const Values& values, Real scale) const {
    // The second round takes out the first's rounding error, beside which epsilon is now nothing.
    Real mean = 0;
    PHI_NO_UNROLL
    for (int round = 0; round < 2 && (has & kSubtractsMean); ++round) {
      mean += MeanOf(row, [&](auto cursor) {
        auto distances = values(cursor);
        for (Real& value : distances.val)
          value = cursor.exists() ? Moments<Real>::Distance(value, scale, mean) : 0;
        return distances;
      });
    }
    const Real spread = SquaresAround(mean, scale, row, values) * inverse_count_;
    // Shrinking may take epsilon to 0, and a row of equal values must still give zeros.
    const Real least = scale < 1 && spread == 0 ? kLeastVariance : 0;
    return {mean, spread, InverseRoot(spread + least + epsilon_ * scale * scale), scale};
  }

 private:
  // Below the first, squares may have underflowed, but only around a mean below the second.
  static constexpr Real kLeastVariance = sizeof(Real) == 4 ? 0x1p-100 : 0x1p-800;
  static constexpr Real kSmallMean = sizeof(Real) == 4 ? 0x1p-20 : 0x1p-160;

  // A true division, so that the mean of equal values is that value.
  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE Real MeanOf(Row& row, const Values& values) const {
    const kps::AddFunctor<Real> add;
    const auto sum = [&](auto cursor) {
      return kps::Reduce<kps::Order::kHalves>(values(cursor).val, add);
    };
    return row.Reduce(add, sum) / count_;
  }

  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE static Real SquaresAround(Real mean, Real scale, Row& row,
                                                         const Values& values) {
    return row.Reduce(kps::AddFunctor<Real>(), [&](auto cursor) {
      Real total = 0;
      for (const Real value : values(cursor).val) {
        const Real distance = Moments<Real>::Distance(value, scale, mean);
        total = std::fma(distance, distance, total);
      }
      return cursor.exists() ? total : 0;
    });
  }

  // The same bits, sooner. A subnormal value is out of range, and its row is measured again.
  HOSTDEVICE static Real InverseRootInRange(Real value) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<Real, float> && !std::is_same_v<T, float16>) {
      asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
      return value;
    }
#endif
    return InverseRoot(value);
  }

  HOSTDEVICE static Real InverseRoot(Real value) {
#ifdef __CUDA_ARCH__
    return rsqrt(value);
#else
    return 1 / std::sqrt(value);
#endif
  }

  int64_t width_;
  Real count_;
  Real inverse_count_;
  Real epsilon_;
};

}  // namespace phi::funcs::norm
