#pragma once

#include <cmath>

#include "phi/funcs/norm/options.h"

namespace phi::norm {

// One number for each column, of either type; with neither feature, kAbsent for all.
template <typename T, Features kNarrow, Features kWide, int kAbsent>
struct Columns {
  using Real = numeric::Wide<T>;
  static constexpr bool kMayBeNarrow = !std::is_same_v<T, Real>;

  Features features() const {
    return When(data != nullptr, dtype == kDataTypeOf<Real> ? kWide : kNarrow);
  }

  template <typename Fetch>
  HOSTDEVICE void Anticipate(Features has, Fetch fetch) const {
    if (has & kWide) fetch(static_cast<const Real*>(data));
    if (kMayBeNarrow && (has & kNarrow)) fetch(static_cast<const T*>(data));
  }

  // Returns a function from a spot to its numbers.
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Prefetch(Row& row, Features has) const {
    const bool is_wide = has & kWide;
    const bool is_narrow = kMayBeNarrow && (has & kNarrow);
    const auto wides = row.Prefetch([this, is_wide](auto spot) {
      return spot.LoadShared(static_cast<const Real*>(data), is_wide);
    });
    const auto narrows = row.Prefetch([this, is_narrow](auto spot) {
      return spot.LoadShared(static_cast<const T*>(data), is_narrow);
    });
    return [=](auto spot) {
      if (is_wide) return funcs::Widen(wides(spot));
      if (is_narrow) return funcs::Widen(narrows(spot));
      AlignedVector<Real, decltype(spot)::kWidth> absent;
      for (Real& value : absent.val) value = kAbsent;
      return absent;
    };
  }

  const void* data = nullptr;
  DataType dtype = DataType::UNDEFINED;
};

// normalised * weight + shift. The sinks are built on it.
template <typename T>
struct Affine {
  Features features() const { return weight.features() | shift.features(); }
  bool IsAligned() const { return kps::IsAligned(weight.data) && kps::IsAligned(shift.data); }

  static constexpr bool SharesLittle(Features known) {
    return (known & (kWideWeight | kWideShift)) == 0;
  }

  template <typename Fetch>
  HOSTDEVICE void AnticipateShared(Features has, Fetch fetch) const {
    weight.Anticipate(has, fetch);
    shift.Anticipate(has, fetch);
  }

  template <int N>
  struct Terms {
    using Vector = AlignedVector<numeric::Wide<T>, N>;

    template <typename Moments>
    HOSTDEVICE Vector Apply(Vector values, const Moments& moments) const {
      for (int i = 0; i < N; ++i) {
        values[i] = std::fma(moments.Normalize(values[i]), weights[i], shifts[i]);
      }
      return values;
    }

    Vector weights;
    Vector shifts;
  };

  // Returns a function from a spot to its Terms.
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Prefetch(Row& row, Features has) const {
    return [weights = weight.Prefetch(row, has), shifts = shift.Prefetch(row, has)](auto spot) {
      return Terms<decltype(spot)::kWidth>{weights(spot), shifts(spot)};
    };
  }

  Columns<T, kNarrowWeight, kWideWeight, 1> weight;
  Columns<T, kNarrowShift, kWideShift, 0> shift;
};

}  // namespace phi::norm
