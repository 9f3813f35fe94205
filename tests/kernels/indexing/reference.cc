#include "tests/kernels/indexing/reference.h"

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {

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
