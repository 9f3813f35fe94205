#include "tests/kernels/softmax/reference.h"

#include <cmath>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {

testing::AssertionResult IsSoftmax(const DenseTensor& out, const DenseTensor& x, int axis) {
  const std::vector<double> values = AsDoubles(x);
  std::vector<double> expected(values.size()), slack(values.size());
  const int64_t step = x.strides()[axis], length = x.dims()[axis];
  for (int64_t start = 0; start < x.numel(); ++start) {
    if (start / step % length != 0) continue;
    const int64_t end = start + length * step;
    long double total = 0;
    for (int64_t i = start; i < end; i += step)
      total += std::exp(static_cast<long double>(values[i]));
    for (int64_t i = start; i < end; i += step) {
      expected[i] = static_cast<double>(std::exp(static_cast<long double>(values[i])) / total);
      // Rounding an exponent costs in proportion to its size.
      const double roundings = expected[i] > 0 ? 8 - 2 * std::log(expected[i]) : 0;
      slack[i] = expected[i] > 0 ? roundings * WorkingEpsilonOf(x.dtype()) * expected[i] : 0;
    }
  }
  return RoundsFrom(out, expected, slack) << "; shape " << x.dims() << ", axis " << axis;
}

}  // namespace phi::test
