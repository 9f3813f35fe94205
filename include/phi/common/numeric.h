// Scalar arithmetic whose result is defined for every input, and the same on both backends.
//
// Internal names: ConvertKeepingInfinity, DivUp, IsNan, Wrapping, kHighest, kLowest.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "phi/common/narrow_float.h"

namespace phi::numeric {

template <typename T>
using Wide = typename dtype::MPTypeTrait<T>::Type;

// The ends of a built-in type's order, which for a float are the infinities. They are variables
// because device code cannot call numeric_limits.
template <typename T, typename Limits = std::numeric_limits<T>>
inline constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
template <typename T, typename Limits = std::numeric_limits<T>>
inline constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

// T, except that an integer becomes an unsigned type, in which overflow wraps around.
template <typename T>
using Wrapping =
    std::conditional_t<std::is_integral_v<T>,
                       std::conditional_t<sizeof(T) <= sizeof(uint32_t), uint32_t, uint64_t>, T>;

template <typename T>
HOSTDEVICE bool IsNan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

// static_cast, except where that is undefined: a float saturates as an integer, and NaN gives 0.
template <typename To, typename From>
HOSTDEVICE To Convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool> &&
                       std::is_floating_point_v<Wide<From>>) {
    const Wide<From> real = value;
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<To, int8_t> && std::is_same_v<Wide<From>, float>) {
      int converted;
      asm("cvt.rzi.s8.f32 %0, %1;" : "=r"(converted) : "f"(real));
      return static_cast<To>(converted);
    }
#endif
    if (real >= static_cast<Wide<From>>(kHighest<To>)) return kHighest<To>;
    if (real <= static_cast<Wide<From>>(kLowest<To>)) return kLowest<To>;
    return IsNan(real) ? To{0} : static_cast<To>(real);
  } else {
    return static_cast<To>(static_cast<Wide<From>>(value));
  }
}

// For a result that is not rounded, such as a maximum. Convert saturates an infinity in e5m2.
template <typename To, typename From>
HOSTDEVICE To ConvertKeepingInfinity(From value) {
  if constexpr (std::is_same_v<To, float8_e5m2> && std::is_floating_point_v<From>) {
    if (value == kHighest<From>) return To::FromBits(To::Format::kInfinity);
    if (value == kLowest<From>) return -To::FromBits(To::Format::kInfinity);
  }
  return Convert<To>(value);
}

template <typename Integer>
HOSTDEVICE constexpr Integer DivUp(Integer dividend, std::common_type_t<Integer> divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace phi::numeric
