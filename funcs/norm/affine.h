// Internal header: its names are not part of the API.
#pragma once

#include <cmath>

#include "phi/funcs/norm/moments.h"
#include "phi/funcs/norm/options.h"

namespace phi::funcs::norm {

// One number for each column, of either type; with neither option, kAbsent for all.
template <typename T, Options kNarrow, Options kWide, int kAbsent>
struct Columns {
  using Real = numeric::Wide<T>;
  static constexpr bool kMayBeNarrow = !std::is_same_v<T, Real>;

  Options options() const {
    return When(data != nullptr, dtype == kDataTypeOf<Real> ? kWide : kNarrow);
  }

  template <typename Fetch>
  HOSTDEVICE void Anticipate(Options has, Fetch fetch) const {
    if (has & kWide) fetch(static_cast<const Real*>(data));
    if (kMayBeNarrow && (has & kNarrow)) fetch(static_cast<const T*>(data));
  }

  // Returns a function from a cursor to its numbers.
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Prefetch(Row& row, Options has) const {
    const bool is_wide = has & kWide;
    const bool is_narrow = kMayBeNarrow && (has & kNarrow);
    const auto wides = row.Prefetch([this, is_wide](auto cursor) {
      return cursor.LoadShared(static_cast<const Real*>(data), is_wide);
    });
    const auto narrows = row.Prefetch([this, is_narrow](auto cursor) {
      return cursor.LoadShared(static_cast<const T*>(data), is_narrow);
    });
    return [=](auto cursor) {
      if (is_wide) return Widen(wides(cursor));
      if (is_narrow) return Widen(narrows(cursor));
      AlignedVector<Real, decltype(cursor)::kWidth> absent;
      for (Real& value : absent.val) value = kAbsent;
      return absent;
    };
  }

  const void* data = nullptr;
  DataType dtype = DataType::UNDEFINED;
};

// normalised * weight + shift. The epilogues are built on it.
template <typename T>
struct Affine {
  Options options() const { return weight.options() | shift.options(); }
  bool IsAligned() const { return kps::IsAligned(weight.data) && kps::IsAligned(shift.data); }

  static constexpr bool SharesLittle(Options known) {
    return (known & (kWideWeight | kWideShift)) == 0;
  }

  template <typename Fetch>
  HOSTDEVICE void AnticipateShared(Options has, Fetch fetch) const {
    weight.Anticipate(has, fetch);
    shift.Anticipate(has, fetch);
  }

  template <int N>
  struct Terms {
    using Vector = AlignedVector<numeric::Wide<T>, N>;

    HOSTDEVICE Vector Apply(Vector values, const Moments<numeric::Wide<T>>& moments) const {
      for (int i = 0; i < N; ++i) {
        values[i] = std::fma(moments.Normalize(values[i]), weights[i], shifts[i]);
      }
      return values;
    }

    Vector weights;
    Vector shifts;
  };

  // Returns a function from a cursor to its Terms.
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Prefetch(Row& row, Options has) const {
    return [weights = weight.Prefetch(row, has), shifts = shift.Prefetch(row, has)](auto cursor) {
      return Terms<decltype(cursor)::kWidth>{weights(cursor), shifts(cursor)};
    };
  }

  Columns<T, kNarrowWeight, kWideWeight, 1> weight;
  Columns<T, kNarrowShift, kWideShift, 0> shift;
};

}  // namespace phi::funcs::norm
