// float16, bfloat16 and the two fp8 types. Each is a trivial struct around its bits, `x`. It is
// built explicitly from a number, assigned from any number, and read implicitly as a float.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "phi/common/float_format.h"

// NOLINTBEGIN(bugprone-reserved-identifier): they are CUDA's, whose headers are not needed here.
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)

namespace phi {
namespace detail {

template <typename Self, typename BitFormat>
struct NarrowFloat {
  using Format = BitFormat;

  typename Format::Bits x;

  NarrowFloat() = default;  // NOLINT(bugprone-crtp-constructor-accessibility): it is inherited

  template <typename Number, typename = std::enable_if_t<std::is_convertible_v<Number, double>>>
  HOSTDEVICE explicit NarrowFloat(Number value) : x(Encode(value)) {}

  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number> ||
                                                         std::is_same_v<Number, __half> ||
                                                         std::is_same_v<Number, __nv_bfloat16>>>
  HOSTDEVICE NarrowFloat& operator=(Number value) {
    x = Encode(value);
    return *this;
  }

  HOSTDEVICE static constexpr Self FromBits(uint32_t bits) {
    Self result{};
    result.x = static_cast<typename Format::Bits>(bits);
    return result;
  }

  // Comparisons, and arithmetic with other types, go through this conversion.
  HOSTDEVICE operator float() const { return Format::Decode(x); }

  template <typename Half = __half>
  HOSTDEVICE Half to_half() const {
    return Half(Format::Decode(x));
  }
  template <typename Half = __nv_bfloat16>
  HOSTDEVICE Half to_nv_bfloat16() const {
    return to_half<Half>();
  }

  HOSTDEVICE friend Self operator-(Self a) { return FromBits(a.x ^ Format::kSign); }
  HOSTDEVICE friend Self operator+(Self a, Self b) { return Self(float{a} + float{b}); }
  HOSTDEVICE friend Self operator-(Self a, Self b) { return Self(float{a} - float{b}); }
  HOSTDEVICE friend Self operator*(Self a, Self b) { return Self(float{a} * float{b}); }
  HOSTDEVICE friend Self operator/(Self a, Self b) { return Self(float{a} / float{b}); }
  HOSTDEVICE friend Self& operator+=(Self& a, Self b) { return a = a + b; }
  HOSTDEVICE friend Self& operator-=(Self& a, Self b) { return a = a - b; }
  HOSTDEVICE friend Self& operator*=(Self& a, Self b) { return a = a * b; }
  HOSTDEVICE friend Self& operator/=(Self& a, Self b) { return a = a / b; }

 private:
  // A type that float cannot hold goes through double, or it would be rounded twice.
  template <typename Number>
  HOSTDEVICE static typename Format::Bits Encode(Number value) {
    if constexpr (std::is_integral_v<Number> && sizeof(Number) == 8) {
      // Nor can double hold these, so their low bits become one that says whether any was set.
      const auto low = static_cast<Number>(value & 0x7ff);
      if (low != 0 && value / (Number{1} << 53) != 0) value = (value - low) | 0x800;
    }
    constexpr bool kFitsFloat = std::is_same_v<Number, float> || sizeof(Number) <= 2;
    return Format::Encode(static_cast<std::conditional_t<kFitsFloat, float, double>>(value));
  }
};

template <typename T, typename Format = typename T::Format>
struct NarrowFloatLimits {
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool has_infinity = Format::kHasInfinity;
  static constexpr bool has_quiet_NaN = true;
  static constexpr int radix = 2;
  static constexpr int digits = Format::kMantissaBits + 1;

  HOSTDEVICE static constexpr T denorm_min() { return T::FromBits(1); }
  HOSTDEVICE static constexpr T min() { return T::FromBits(1U << Format::kMantissaBits); }
  HOSTDEVICE static constexpr T max() { return T::FromBits(Format::kLargest); }
  HOSTDEVICE static constexpr T lowest() { return T::FromBits(Format::kSign | Format::kLargest); }
  HOSTDEVICE static constexpr T quiet_NaN() { return T::FromBits(Format::kNan); }
  HOSTDEVICE static constexpr T infinity() {
    return T::FromBits(has_infinity ? Format::kInfinity : 0);
  }
  HOSTDEVICE static constexpr T epsilon() {
    return T::FromBits((Format::kBias - Format::kMantissaBits) << Format::kMantissaBits);
  }
};

}  // namespace detail

// Distinct structs rather than aliases, so that symbols and compiler messages show these names.
#define PHI_DEFINE_NARROW_FLOAT(name, Bits, exponent_bits, mantissa_bits, overflow)       \
  namespace dtype {                                                                       \
  struct PHI_API name                                                                     \
      : detail::NarrowFloat<name, detail::FloatFormat<Bits, exponent_bits, mantissa_bits, \
                                                      detail::Overflow::overflow>> {      \
    using NarrowFloat::NarrowFloat;                                                       \
    using NarrowFloat::operator=;                                                         \
  };                                                                                      \
  }                                                                                       \
  using dtype::name

PHI_DEFINE_NARROW_FLOAT(float16, uint16_t, 5, 10, kToInfinity);
PHI_DEFINE_NARROW_FLOAT(bfloat16, uint16_t, 8, 7, kToInfinity);
PHI_DEFINE_NARROW_FLOAT(float8_e4m3fn, uint8_t, 4, 3, kSaturateNoInfinity);
PHI_DEFINE_NARROW_FLOAT(float8_e5m2, uint8_t, 5, 2, kSaturate);
#undef PHI_DEFINE_NARROW_FLOAT

namespace dtype {

// The type in which arithmetic on T is done.
template <typename T>
struct MPTypeTrait {
  using Type = std::conditional_t<std::is_class_v<T> && sizeof(T) <= 2, float, T>;
};

}  // namespace dtype
}  // namespace phi

namespace std {
template <>
struct numeric_limits<phi::float16> : phi::detail::NarrowFloatLimits<phi::float16> {};
template <>
struct numeric_limits<phi::bfloat16> : phi::detail::NarrowFloatLimits<phi::bfloat16> {};
template <>
struct numeric_limits<phi::float8_e4m3fn> : phi::detail::NarrowFloatLimits<phi::float8_e4m3fn> {};
template <>
struct numeric_limits<phi::float8_e5m2> : phi::detail::NarrowFloatLimits<phi::float8_e5m2> {};
}  // namespace std
