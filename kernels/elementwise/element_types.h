#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "phi/core/scalar.h"

// What add, multiply and scale take.
#define PHI_ARITHMETIC_TYPES PHI_FLOAT_TYPES, int32_t, int64_t
// What full and cast take.
#define PHI_STORAGE_TYPES \
  PHI_ARITHMETIC_TYPES, bool, uint8_t, int8_t, int16_t, ::phi::float8_e4m3fn, ::phi::float8_e5m2

namespace phi::elementwise {

// Whether the number's whole part is a value of `dtype`. Only an integer type can refuse one.
inline bool Fits(const Scalar& number, DataType dtype) {
  return VisitDataType(dtype, [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    if constexpr (Limits::is_integer && Limits::digits > 1) {
      const long double whole = std::trunc(number.to<long double>());
      return whole >= Limits::lowest() && whole <= Limits::max();
    } else {
      return true;
    }
  });
}

}  // namespace phi::elementwise
