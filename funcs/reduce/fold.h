// The arithmetic of a reduction, for both backends. A fold turns a few elements into a Total, and
// its `reducer` joins totals in any order, starting from `initial`. A writer stores the result.
//
// Internal header: its names are not part of the API.
#pragma once

#include <climits>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "phi/primitives/functors.h"
#include "phi/primitives/vector_convert.h"

namespace phi::funcs::detail {

// A Source is a pointer, or a class with its [] and +.
template <typename Source>
struct SourceTraits {
  using Element = std::decay_t<decltype(std::declval<Source>()[0])>;
};
template <typename Source>
using ElementOf = typename SourceTraits<Source>::Element;

using VectorWords = kps::Packed<uint32_t, 4>;

template <typename T, typename Words>
HOSTDEVICE auto AsVector(const Words& words) {
  return phi::detail::BitCast<AlignedVector<T, sizeof(Words) / sizeof(T)>>(words);
}

template <typename TotalType, typename Reducer, typename Transform>
struct TransformFold {
  using Total = TotalType;

  // Widened straight from their words, 16-bit values take half the instructions and registers.
  template <typename T>
  HOSTDEVICE static auto Unpack(const VectorWords& words) {
    constexpr bool kWidens = std::is_same_v<Transform, kps::IdentityFunctor<float>>;
    return kps::ConvertVector<std::conditional_t<kWidens, float, T>>(AsVector<T>(words));
  }

  // Of the first `count` values, which is at least 1. Value i is element first + i * step of its
  // output.
  template <typename T, int N>
  HOSTDEVICE Total operator()(const T (&values)[N], int count, int64_t /*first*/,
                              int64_t /*step*/) {
    Total total = numeric::Convert<Total>(transform(values[0]));
    for (int i = 1; i < N; ++i) {
      if (i < count) total = reducer(total, numeric::Convert<Total>(transform(values[i])));
    }
    return total;
  }

  // The same for up to kMost vectors, of which vector i starts at element first + i * step.
  template <typename T, int kMost>
  HOSTDEVICE Total OfVectors(const VectorWords (&vectors)[kMost], int count, int64_t first,
                             int64_t /*step*/) {
    Total total = (*this)(Unpack<T>(vectors[0]).val, INT_MAX, first, 1);
    for (int i = 1; i < kMost; ++i) {
      if (i < count) total = reducer(total, (*this)(Unpack<T>(vectors[i]).val, INT_MAX, first, 1));
    }
    return total;
  }

  Total initial;
  Reducer reducer;
  Transform transform;
};

template <typename Out>
struct WriteTotal {
  template <typename Total>
  HOSTDEVICE void operator()(int64_t output, Total total) const {
    out[output] = numeric::ConvertKeepingInfinity<Out>(total);
  }

  Out* out;
};

// A sum of integers that cannot overflow. It is a class because a bare __int128 counts as an
// integer type only in GNU C++.
struct ExactTotal {
  ExactTotal() = default;
  HOSTDEVICE explicit ExactTotal(__int128_t start) : value(start) {}
  HOSTDEVICE ExactTotal operator+(ExactTotal other) const {
    return ExactTotal(value + other.value);
  }

  __int128_t value;
};

// A mean may be in range when its sum is not. So this has the sum again, scaled down.
template <typename Real>
struct alignas(2 * sizeof(Real)) GuardedTotal {
  static constexpr Real kScale = 0x1p-64;

  GuardedTotal() = default;
  HOSTDEVICE explicit GuardedTotal(Real start) : plain(start), scaled(start * kScale) {}
  HOSTDEVICE GuardedTotal operator+(GuardedTotal other) const {
    other.plain += plain;
    other.scaled += scaled;
    return other;
  }

  Real plain;
  Real scaled;
};

// A bfloat16 has 16 bits fewer than a float, so it can be scaled down that far with no loss, even
// if it is denormal. Then a sum of kMostValues cannot overflow, and needs no second total.
struct ShrunkTotal {
  static constexpr int64_t kMostValues = 1 << 16;
  static constexpr float kScale = 1.0F / kMostValues;

  ShrunkTotal() = default;
  HOSTDEVICE explicit ShrunkTotal(float start) : scaled(start * kScale) {}
  HOSTDEVICE ShrunkTotal operator+(ShrunkTotal other) const {
    other.scaled += scaled;
    return other;
  }

  float scaled;
};

// The size of total that a reduction is planned for. The guard changes no sum's order.
template <typename Total>
inline constexpr size_t kPlannedBytes = sizeof(Total);
template <typename Real>
inline constexpr size_t kPlannedBytes<GuardedTotal<Real>> = sizeof(Real);

template <typename Out>
struct WriteQuotient {
  template <typename Total>
  HOSTDEVICE void operator()(int64_t output, Total total) const {
    out[output] = numeric::Convert<Out>(total / static_cast<Total>(count));
  }
  template <typename Real>
  HOSTDEVICE void operator()(int64_t output, GuardedTotal<Real> total) const {
    const bool fits = std::fabs(total.plain) < numeric::kHighest<Real>;
    const Real quotient = (fits ? total.plain : total.scaled) / static_cast<Real>(count);
    out[output] = numeric::Convert<Out>(fits ? quotient : quotient * (1 / total.kScale));
  }
  HOSTDEVICE void operator()(int64_t output, ShrunkTotal total) const {
    out[output] = numeric::Convert<Out>(total.scaled / (static_cast<float>(count) * total.kScale));
  }
  HOSTDEVICE void operator()(int64_t output, ExactTotal total) const {
    // Any fraction above zero is true.
    const int64_t divisor = std::is_same_v<Out, bool> ? 1 : count;
    out[output] = static_cast<Out>(count == 0 ? 0 : total.value / divisor);
  }

  Out* out;
  int64_t count;
};

// A GPU kernel's last step. Where an output is made in parts, it keeps each part's total.
template <typename Total, typename Writer>
struct TotalSink {
  HOSTDEVICE void operator()(int64_t output, int64_t part, Total total) const {
    if (parts != nullptr) {
      parts[part * output_count + output] = total;
    } else {
      write(output, total);
    }
  }

  Total* parts;
  int64_t output_count;
  Writer write;
};

}  // namespace phi::funcs::detail
