// complex64 and complex128, for kernels from outside the library. None of its own ops takes them.
#pragma once

#include <cmath>
#include <ostream>
#include <type_traits>

#include "phi/common/data_type.h"

namespace phi {
namespace dtype {

template <typename T>
struct PHI_API __attribute__((aligned(2 * sizeof(T)))) complex {
  using value_type = T;

  complex() = default;
  HOSTDEVICE constexpr complex(T real, T imag) : real(real), imag(imag) {}
  template <typename Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  HOSTDEVICE constexpr complex(Number value) : real(static_cast<T>(value)), imag(0) {}
  template <typename Narrow, typename = typename Narrow::Format>
  HOSTDEVICE explicit complex(Narrow value) : real(static_cast<float>(value)), imag(0) {}
  template <typename Other>
  HOSTDEVICE explicit complex(const complex<Other>& other)
      : real(static_cast<T>(other.real)), imag(static_cast<T>(other.imag)) {}

  // From and to std::complex or thrust::complex.
  template <template <typename> class Other, typename = decltype(Other<T>().imag())>
  HOSTDEVICE explicit complex(const Other<T>& other) : real(other.real()), imag(other.imag()) {}
  template <template <typename> class Other, typename = decltype(Other<T>().imag())>
  HOSTDEVICE explicit operator Other<T>() const {
    return {real, imag};
  }

  // The real part, except that a bool tells whether either part is other than 0.
  template <typename Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  HOSTDEVICE explicit operator Number() const {
    return static_cast<Number>(std::is_same_v<Number, bool> && imag != 0 ? 1 : real);
  }

  HOSTDEVICE friend complex operator-(complex a) { return {-a.real, -a.imag}; }
  HOSTDEVICE friend complex operator+(complex a, complex b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  HOSTDEVICE friend complex operator-(complex a, complex b) { return a + -b; }
  HOSTDEVICE friend complex operator*(complex a, complex b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  // Scaled first, since the divisor's squared length could overflow.
  HOSTDEVICE friend complex operator/(complex a, complex b) {
    const T scale = std::fmax(std::fabs(b.real), std::fabs(b.imag));
    if (scale == 0) return {a.real / scale, a.imag / scale};
    const complex turn(b.real / scale, -b.imag / scale);
    const T length = turn.real * turn.real + turn.imag * turn.imag;
    const complex turned = a * complex(turn.real / length, turn.imag / length);
    return {turned.real / scale, turned.imag / scale};
  }
  HOSTDEVICE friend complex& operator+=(complex& a, complex b) { return a = a + b; }
  HOSTDEVICE friend complex& operator-=(complex& a, complex b) { return a = a - b; }
  HOSTDEVICE friend complex& operator*=(complex& a, complex b) { return a = a * b; }
  HOSTDEVICE friend complex& operator/=(complex& a, complex b) { return a = a / b; }
  HOSTDEVICE friend bool operator==(complex a, complex b) {
    return a.real == b.real && a.imag == b.imag;
  }
  HOSTDEVICE friend bool operator!=(complex a, complex b) { return !(a == b); }

  friend std::ostream& operator<<(std::ostream& out, complex a) {
    return out << '(' << a.real << ", " << a.imag << ')';
  }

  T real;
  T imag;
};

}  // namespace dtype

using complex64 = dtype::complex<float>;
using complex128 = dtype::complex<double>;

PHI_MAP_DATA_TYPE(complex64, COMPLEX64)
PHI_MAP_DATA_TYPE(complex128, COMPLEX128)

}  // namespace phi
