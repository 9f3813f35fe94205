// Functions and traits over the narrow and complex types.
#pragma once

#include <cmath>

#include "phi/common/complex.h"

namespace phi::dtype {

// The narrow floats reach these three through float.
using std::isfinite;
using std::isinf;
using std::isnan;

template <typename T>
HOSTDEVICE bool isnan(complex<T> z) {
  return isnan(z.real) || isnan(z.imag);
}
template <typename T>
HOSTDEVICE bool isinf(complex<T> z) {
  return isinf(z.real) || isinf(z.imag);
}
template <typename T>
HOSTDEVICE bool isfinite(complex<T> z) {
  return isfinite(z.real) && isfinite(z.imag);
}
template <typename T>
HOSTDEVICE T abs(complex<T> z) {
  return std::hypot(z.real, z.imag);
}
template <typename T>
HOSTDEVICE T arg(complex<T> z) {
  return std::atan2(z.imag, z.real);
}
template <typename T>
HOSTDEVICE complex<T> conj(complex<T> z) {
  return {z.real, -z.imag};
}

// The type of T's parts.
template <typename T>
using Real = std::conditional_t<std::is_same_v<T, complex64>, float,
                                std::conditional_t<std::is_same_v<T, complex128>, double, T>>;

inline DataType ToReal(DataType dtype) {
  if (dtype == DataType::COMPLEX64) return DataType::FLOAT32;
  return dtype == DataType::COMPLEX128 ? DataType::FLOAT64 : dtype;
}

inline DataType ToComplex(DataType dtype) {
  if (dtype == DataType::FLOAT32) return DataType::COMPLEX64;
  return dtype == DataType::FLOAT64 ? DataType::COMPLEX128 : dtype;
}

}  // namespace phi::dtype
