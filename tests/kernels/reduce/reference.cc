#include "tests/kernels/reduce/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Values = std::vector<double>;

std::string PlainName(const std::string& op) { return op.substr(0, op.find("_raw")); }

// The elements of each output, in order.
std::vector<Values> Groups(const DenseTensor& x, const Axes& axes) {
  const int rank = x.dims().size();
  DDim steps = x.dims();
  int64_t count = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const bool is_reduced = axes.empty() || std::count(axes.begin(), axes.end(), axis) > 0 ||
                            std::count(axes.begin(), axes.end(), axis - rank) > 0;
    steps[axis] = is_reduced ? 0 : count;
    if (!is_reduced) count *= x.dims()[axis];
  }
  std::vector<Values> groups(count);
  const Values values = AsDoubles(x);
  for (size_t i = 0; i < values.size(); ++i) {
    int64_t output = 0;
    for (int64_t axis = rank - 1, rest = static_cast<int64_t>(i); axis >= 0; --axis) {
      const int64_t extent = x.dims()[static_cast<int>(axis)];
      output += rest % extent * steps[static_cast<int>(axis)];
      rest /= extent;
    }
    groups[output].push_back(values[i]);
  }
  return groups;
}

size_t BestIndex(const Values& values, bool is_max) {
  const auto nan = std::find_if(values.begin(), values.end(), [](double v) { return v != v; });
  if (nan != values.end()) return nan - values.begin();
  return (is_max ? std::max_element(values.begin(), values.end())
                 : std::min_element(values.begin(), values.end())) -
         values.begin();
}

double Wrapped(long double total, DataType dtype) {
  return VisitDataType(dtype, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (std::is_integral_v<T>) total = static_cast<T>(static_cast<int64_t>(total));
    return static_cast<double>(total);
  });
}

struct Expected {
  double value;
  double error = 0;  // in roundings of the working type
};

Expected Reduce(const std::string& op, const Values& values, DataType dtype) {
  const auto count = static_cast<double>(values.size());
  if (op == "sum" || op == "mean") {
    long double total = 0, magnitude = 0;
    for (const double value : values) total += value, magnitude += std::abs(value);
    if (dtype == DataType::BOOL) return {magnitude > 0 ? 1.0 : 0.0};
    const double divisor = op == "mean" ? count : 1;
    return {Wrapped(total / divisor, dtype),
            4 * static_cast<double>(magnitude) / std::max(divisor, 1.0)};
  }
  if (op == "prod") {
    const double total =
        Wrapped(std::accumulate(values.begin(), values.end(), 1.0L, std::multiplies<>()), dtype);
    return {total, count * std::abs(total)};
  }
  const auto zeros = static_cast<double>(std::count(values.begin(), values.end(), 0.0));
  if (op == "any") return {zeros < count ? 1.0 : 0.0};
  if (op == "all") return {zeros == 0 ? 1.0 : 0.0};
  const size_t best = BestIndex(values, op == "max" || op == "argmax");
  return {op == "max" || op == "min" ? values[best] : static_cast<double>(best)};
}

}  // namespace

OpAttribute AxesAttribute(const std::string& op, const Axes& axes) {
  if (op.rfind("arg", 0) == 0) return Scalar(axes.at(0));
  if (PlainName(op) == "any" || PlainName(op) == "all") return axes;
  return IntArray(axes);
}

DenseTensor InputFor(const std::string& op, DataType dtype, const DDim& dims, int64_t length,
                     uint32_t seed) {
  const std::string name = PlainName(op);
  if (name != "prod" && name != "any" && name != "all") {
    const bool is_unsigned = dtype == DataType::UINT8 || dtype == DataType::BOOL;
    if (dtype != DataType::BOOL) return RandomTensor(dtype, dims, seed, is_unsigned ? 0 : -90, 120);
  }
  // About one element of each output stands out.
  std::mt19937 random(seed);
  Values values(product(dims));
  for (double& value : values) {
    const bool is_rare = random() % (length + 1) == 0;
    const double sign = random() % 2 == 0 ? 1 : -1;
    value = name == "prod" ? sign * (is_rare ? 3 : 1) : is_rare == (name == "any") ? sign : 0;
  }
  return HostTensor(dtype, dims, values);
}

testing::AssertionResult IsReduction(const std::string& op, const DenseTensor& x, const Axes& axes,
                                     const DenseTensor& out) {
  Values expected, slack;
  const std::string name = PlainName(op);
  for (const Values& group : Groups(x, axes)) {
    const Expected result = Reduce(name, group, out.dtype());
    expected.push_back(result.value);
    slack.push_back(result.error * WorkingEpsilonOf(out.dtype()));
  }
  return RoundsFrom(out, expected, slack)
         << "; " << op << Sprintf(" of %s %s over [%s]", x.dtype(), x.dims(), JoinWithCommas(axes));
}

testing::AssertionResult IsSegmentMean(const DenseTensor& out, const DenseTensor& x,
                                       const DenseTensor& offsets) {
  const std::vector<double> values = AsDoubles(x);
  const int32_t* starts = offsets.data<int32_t>();
  const int64_t width = product(slice_ddim(x.dims(), 1, x.dims().size()));
  std::vector<double> expected, slack;
  for (int64_t segment = 0; segment + 1 < offsets.numel(); ++segment) {
    const int count = std::max(starts[segment + 1] - starts[segment], 1);
    for (int64_t column = 0; column < width; ++column) {
      long double total = 0, size = 0;
      for (int64_t row = starts[segment]; row < starts[segment + 1]; ++row) {
        total += values[row * width + column];
        size += std::abs(values[row * width + column]);
      }
      expected.push_back(static_cast<double>(total / count));
      slack.push_back(static_cast<double>(2 * WorkingEpsilonOf(x.dtype()) * size / count));
    }
  }
  return RoundsFrom(out, expected, slack);
}

}  // namespace phi::test
