// Functors for the primitives and the launchers, callable on both backends. Integer overflow wraps
// around. A binary functor's initial() is where a reduction starts.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "phi/common/numeric.h"

namespace phi::kps {
namespace details {

using dtype::MPTypeTrait;

template <typename T>
HOSTDEVICE T Exp(T x) {
  return static_cast<T>(std::exp(static_cast<numeric::Wide<T>>(x)));
}

template <typename T>
HOSTDEVICE T Log(T x) {
  return static_cast<T>(std::log(static_cast<numeric::Wide<T>>(x)));
}

// Paddle builds every unary functor from the number of reduced elements, which few of them need.
struct IgnoresCount {
  IgnoresCount() = default;
  HOSTDEVICE explicit IgnoresCount(int64_t /*count*/) {}
};

template <typename T>
HOSTDEVICE numeric::Wrapping<T> Wrap(T value) {
  return static_cast<numeric::Wrapping<T>>(value);
}

}  // namespace details

template <typename T>
struct AddFunctor {
  HOSTDEVICE static T initial() { return T(0); }
  HOSTDEVICE T operator()(T a, T b) const { return T(details::Wrap(a) + details::Wrap(b)); }
};

template <typename T>
struct SubFunctor {
  HOSTDEVICE static T initial() { return T(0); }
  HOSTDEVICE T operator()(T a, T b) const { return T(details::Wrap(a) - details::Wrap(b)); }
};

template <typename T>
struct MulFunctor {
  HOSTDEVICE static T initial() { return T(1); }
  HOSTDEVICE T operator()(T a, T b) const {
    const numeric::Wrapping<T> product = details::Wrap(a) * details::Wrap(b);
    return T(product);
  }
};

// An integer divided by zero gives 0, since a trap would cost the process its CUDA context.
template <typename T>
struct DivFunctor {
  HOSTDEVICE static T initial() { return T(1); }
  HOSTDEVICE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) return 0;
      if (std::is_signed_v<T> && b == T(-1)) return SubFunctor<T>()(0, a);  // the lowest overflows
    }
    return a / b;
  }
};

// Rounds toward minus infinity.
template <typename T>
struct FloorDivFunctor {
  HOSTDEVICE static T initial() { return T(1); }
  HOSTDEVICE T operator()(T a, T b) const {
    if constexpr (!std::is_integral_v<T>) {
      return T(std::floor(numeric::Wide<T>(a) / numeric::Wide<T>(b)));
    } else if constexpr (std::is_signed_v<T>) {
      const T truncated = DivFunctor<T>()(a, b);
      const bool went_up = b != 0 && (a < 0) != (b < 0) && MulFunctor<T>()(truncated, b) != a;
      return went_up ? truncated - 1 : truncated;
    } else {
      return DivFunctor<T>()(a, b);
    }
  }
};

// In these two, NaN wins.
template <typename T>
struct MaxFunctor {
  HOSTDEVICE static T initial() {
    return numeric::ConvertKeepingInfinity<T>(numeric::kLowest<numeric::Wide<T>>);
  }
  HOSTDEVICE T operator()(T a, T b) const {
#ifdef PHI_SM80_CODE
    if constexpr (std::is_same_v<T, float>) {
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    return b > a || numeric::IsNan(b) ? b : a;
  }
};

template <typename T>
struct MinFunctor {
  HOSTDEVICE static T initial() {
    return numeric::ConvertKeepingInfinity<T>(numeric::kHighest<numeric::Wide<T>>);
  }
  HOSTDEVICE T operator()(T a, T b) const {
#ifdef PHI_SM80_CODE
    if constexpr (std::is_same_v<T, float>) {
      asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    return b < a || numeric::IsNan(b) ? b : a;
  }
};

template <typename T>
struct LogicalOrFunctor {
  HOSTDEVICE static T initial() { return T(false); }
  HOSTDEVICE T operator()(T a, T b) const { return T(a != T(0) || b != T(0)); }
};

template <typename T>
struct LogicalAndFunctor {
  HOSTDEVICE static T initial() { return T(true); }
  HOSTDEVICE T operator()(T a, T b) const { return T(a != T(0) && b != T(0)); }
};

// Converts, by the rules of numeric::Convert.
template <typename Tx, typename Ty = Tx>
struct IdentityFunctor : details::IgnoresCount {
  using IgnoresCount::IgnoresCount;
  HOSTDEVICE Ty operator()(Tx x) const { return numeric::Convert<Ty>(x); }
};

template <typename Tx, typename Ty = Tx>
struct ExpFunctor : details::IgnoresCount {
  using IgnoresCount::IgnoresCount;
  HOSTDEVICE Ty operator()(Tx x) const {
    return numeric::Convert<Ty>(details::Exp(numeric::Wide<Tx>(x)));
  }
};

// Converts, and then squares.
template <typename Tx, typename Ty = Tx>
struct SquareFunctor : details::IgnoresCount {
  using IgnoresCount::IgnoresCount;
  HOSTDEVICE Ty operator()(Tx x) const {
    const Ty converted = numeric::Convert<Ty>(x);
    return MulFunctor<Ty>()(converted, converted);
  }
};

// The additive inverse, -x.
template <typename Tx, typename Ty = Tx>
struct InverseFunctor : details::IgnoresCount {
  using IgnoresCount::IgnoresCount;
  HOSTDEVICE Ty operator()(Tx x) const { return numeric::Convert<Ty>(Tx(-details::Wrap(x))); }
};

// x / n. Integers are divided as doubles, unless the result is an integer too.
template <typename Tx, typename Ty = Tx>
class DivideFunctor {
 public:
  HOSTDEVICE explicit DivideFunctor(int64_t n = 1) : n_(static_cast<Number>(n)) {}
  HOSTDEVICE Ty operator()(Tx x) const {
    return numeric::Convert<Ty>(DivFunctor<Number>()(static_cast<Number>(x), n_));
  }

 private:
  using Number = std::conditional_t<!std::is_integral_v<Tx>, numeric::Wide<Tx>,
                                    std::conditional_t<std::is_integral_v<Ty>, int64_t, double>>;
  Number n_;
};

}  // namespace phi::kps
