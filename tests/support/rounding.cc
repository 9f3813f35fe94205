#include "tests/support/rounding.h"

#include <cmath>

#include "phi/common/numeric.h"

namespace phi::test {

double EpsilonOf(DataType dtype) {
  return VisitDataType(dtype, [](auto zero) {
    return static_cast<double>(std::numeric_limits<decltype(zero)>::epsilon());
  });
}

double WorkingEpsilonOf(DataType dtype) {
  return VisitDataType(
      dtype, [](auto zero) { return EpsilonOf(kDataTypeOf<numeric::Wide<decltype(zero)>>); });
}

testing::AssertionResult RoundsFrom(const DenseTensor& actual, const std::vector<double>& expected,
                                    const std::vector<double>& slack) {
  if (actual.numel() != static_cast<int64_t>(expected.size())) {
    return testing::AssertionFailure()
           << "shape " << actual.dims() << " is not " << expected.size() << " elements";
  }
  return VisitDataType(actual.dtype(), [&](auto zero) {
    using T = decltype(zero);
    const T* values = actual.data<T>();
    for (size_t i = 0; i < expected.size(); ++i) {
      const double error = std::isinf(expected[i]) ? 0 : slack[slack.size() == 1 ? 0 : i];
      const auto value = static_cast<double>(values[i]);
      const bool is_right =
          std::isnan(expected[i])
              ? std::isnan(value)
              : value >= static_cast<double>(numeric::Convert<T>(expected[i] - error)) &&
                    value <= static_cast<double>(numeric::Convert<T>(expected[i] + error));
      if (is_right) continue;
      return testing::AssertionFailure()
             << Sprintf("%s element %d of %s is %.17g, but should round from %.17g +- %g",
                        actual.dtype(), i, actual.dims(), value, expected[i], error);
    }
    return testing::AssertionSuccess();
  });
}

}  // namespace phi::test
