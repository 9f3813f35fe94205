#include "tests/kernels/elementwise/reference.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

template <typename Combine>
testing::AssertionResult IsCombination(const DenseTensor& out, const DenseTensor& x,
                                       const DenseTensor& y, Combine combine) {
  std::vector<double> expected = Expanded(x, out.dims());
  std::transform(expected.begin(), expected.end(), Expanded(y, out.dims()).begin(),
                 expected.begin(), combine);
  return RoundsFrom(out, expected);
}

}  // namespace

std::vector<double> Expanded(const DenseTensor& tensor, const DDim& dims) {
  const std::vector<double> values = AsDoubles(tensor);
  const DDim strides = stride(dims);
  const int missing = dims.size() - tensor.dims().size();
  std::vector<double> expanded(product(dims));
  for (size_t i = 0; i < expanded.size(); ++i) {
    int64_t offset = 0;
    for (int axis = 0; axis < tensor.dims().size(); ++axis) {
      const int64_t position = i / strides[missing + axis] % dims[missing + axis];
      offset += position % tensor.dims()[axis] * tensor.strides()[axis];
    }
    expanded[i] = values[offset];
  }
  return expanded;
}

testing::AssertionResult IsSum(const DenseTensor& out, const DenseTensor& x, const DenseTensor& y) {
  return IsCombination(out, x, y, std::plus<>());
}

testing::AssertionResult IsProduct(const DenseTensor& out, const DenseTensor& x,
                                   const DenseTensor& y) {
  return IsCombination(out, x, y, std::multiplies<>());
}

testing::AssertionResult IsGelu(const DenseTensor& out, const DenseTensor& x, bool approximate) {
  std::vector<double> expected, slack;
  for (const double v : AsDoubles(x)) {
    const double sigmoid = approximate ? std::tanh(std::sqrt(2 / M_PI) * (v + 0.044715 * v * v * v))
                                       : std::erf(v / M_SQRT2);
    expected.push_back(v == -INFINITY ? 0 : v / 2 * (1 + sigmoid));
    slack.push_back(v == -INFINITY ? 0 : 4 * WorkingEpsilonOf(x.dtype()) * std::abs(v));
  }
  return RoundsFrom(out, expected, slack);
}

testing::AssertionResult IsSwiglu(const DenseTensor& out, const DenseTensor& x,
                                  const DenseTensor& y) {
  if (out.dims() != x.dims()) return testing::AssertionFailure() << "out has shape " << out.dims();
  const std::vector<double> gates = AsDoubles(x), factors = AsDoubles(y);
  // Where e^-x overflows, the result may be 0 though the true one is not quite.
  const double lost = x.dtype() == DataType::FLOAT64 ? 1e-300 : 1e-35;
  std::vector<double> expected(gates.size()), slack(gates.size());
  for (size_t i = 0; i < gates.size(); ++i) {
    expected[i] = gates[i] / (1 + std::exp(-gates[i])) * factors[i];
    // A fast exponential's error grows with its argument, and counts only where e^-x is large.
    const double steps = 8 + 2 * std::max(-gates[i], 0.0);
    slack[i] =
        steps * WorkingEpsilonOf(x.dtype()) * std::abs(expected[i]) + lost * std::abs(factors[i]);
  }
  return RoundsFrom(out, expected, slack);
}

}  // namespace phi::test
