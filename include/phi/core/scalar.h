#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>
#include <variant>

#include "phi/core/dense_tensor.h"

namespace phi {
namespace dtype {
template <typename T>
struct complex;
}

// A number on the host that remembers its dtype.
class PHI_API Scalar {
 public:
  Scalar() : Scalar(0) {}

  template <typename T, typename = decltype(CppTypeToDataType<T>::Type())>
  Scalar(T value) : value_(static_cast<Widened<T>>(value)), dtype_(CppTypeToDataType<T>::Type()) {}

  template <typename T>
  Scalar(phi::dtype::complex<T> value)
      : value_(double{value.real}),
        imag_(value.imag),
        dtype_(kDataTypeOf<phi::dtype::complex<T>>) {}

  // From a host tensor of one element.
  Scalar(const DenseTensor& tensor);
  // From a decimal number, "inf", "-inf" or "nan".
  explicit Scalar(const std::string& text);

  template <typename T>
  T to() const {
    if constexpr (std::is_same_v<T, phi::dtype::complex<float>> ||
                  std::is_same_v<T, phi::dtype::complex<double>>) {
      return T(to<double>(), imag_);
    } else {
      return std::visit([](auto value) { return static_cast<T>(value); }, value_);
    }
  }
  DataType dtype() const { return dtype_; }
  bool FromTensor() const { return from_tensor_; }

 private:
  template <typename T>
  using Widened =
      std::conditional_t<std::is_integral_v<T>,
                         std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>, double>;

  friend PHI_API std::ostream& operator<<(std::ostream& out, const Scalar& scalar);

  std::variant<int64_t, uint64_t, double> value_;
  double imag_ = 0;
  DataType dtype_;
  bool from_tensor_ = false;
};

}  // namespace phi
