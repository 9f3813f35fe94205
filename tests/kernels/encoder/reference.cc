#include "tests/kernels/encoder/reference.h"

#include <algorithm>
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

testing::AssertionResult IsLookup(const DenseTensor& out, const DenseTensor& ids,
                                  const DenseTensor& table, int64_t padding_id) {
  const std::vector<double> rows = AsDoubles(table);
  std::vector<double> expected;
  for (const double real_id : AsDoubles(ids)) {
    const auto id = static_cast<int64_t>(real_id);
    const bool is_zero = id < 0 || id >= table.dims()[0] || id == padding_id;
    for (int64_t i = 0; i < table.dims()[1]; ++i) {
      expected.push_back(is_zero ? 0 : rows[id * table.dims()[1] + i]);
    }
  }
  return RoundsFrom(out, expected);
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

testing::AssertionResult IsTransposition(const DenseTensor& out, const DenseTensor& x,
                                         const std::vector<int>& axes) {
  const std::string from = BytesOf(x);
  const size_t width = SizeOf(x.dtype());
  DDim dims = x.dims();
  for (int axis = 0; axis < dims.size(); ++axis) dims[axis] = x.dims()[axes[axis]];
  if (out.dims() != dims) return testing::AssertionFailure() << "its shape is " << out.dims();
  std::string expected;
  for (int64_t i = 0; i < x.numel(); ++i) {
    int64_t source = 0;
    for (int axis = 0; axis < dims.size(); ++axis)
      source += i / out.strides()[axis] % dims[axis] * x.strides()[axes[axis]];
    expected.append(from, source * width, width);
  }
  if (BytesOf(out) == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure() << x.dims() << " by " << JoinWithCommas(axes) << " is wrong";
}

}  // namespace phi::test
