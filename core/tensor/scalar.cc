#include "phi/core/scalar.h"

#include <charconv>
#include <ostream>

#include "phi/common/enforce.h"

namespace phi {
namespace {

Scalar OnlyElement(const DenseTensor& tensor) {
  PADDLE_ENFORCE(tensor.numel() == 1 && is_host_place(tensor.place()),
                 errors::InvalidArgument(
                     "a Scalar needs a host tensor of one element, but this one has shape %s on %s",
                     tensor.dims(), tensor.place()));
  return VisitDataType(tensor.dtype(),
                       [&](auto zero) { return Scalar(*tensor.data<decltype(zero)>()); });
}

double ParseNumber(const std::string& text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  PADDLE_ENFORCE(error == std::errc() && stop == end,
                 errors::InvalidArgument("\"%s\" is not a number", text));
  return value;
}

}  // namespace

Scalar::Scalar(const DenseTensor& tensor) : Scalar(OnlyElement(tensor)) { from_tensor_ = true; }

Scalar::Scalar(const std::string& text) : Scalar(ParseNumber(text)) {}

std::ostream& operator<<(std::ostream& out, const Scalar& scalar) {
  std::visit([&](auto value) { out << value; }, scalar.value_);
  if (scalar.imag_ != 0) out << Sprintf(scalar.imag_ < 0 ? "%gi" : "+%gi", scalar.imag_);
  return out;
}

}  // namespace phi
