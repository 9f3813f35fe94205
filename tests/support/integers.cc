#include "tests/support/integers.h"

#include "tests/support/tensors.h"

namespace phi::test {

Integers AsIntegers(const DenseTensor& tensor) {
  if (tensor.dtype() == DataType::INT64) return Download<int64_t>(CPUContext(), tensor);
  return {tensor.data<int32_t>(), tensor.data<int32_t>() + tensor.numel()};
}

DenseTensor IntegerTensor(DataType dtype, const DDim& dims, const Integers& values) {
  if (dtype == DataType::INT64) return HostTensor(dims, values);
  return HostTensor(dims, std::vector<int32_t>(values.begin(), values.end()));
}

Integers RunningSums(const Integers& x, DataType dtype, const DDim& dims, int axis, bool exclusive,
                     bool reverse) {
  const auto count = static_cast<int64_t>(x.size());
  const int64_t step = stride(dims)[axis];
  Integers sums(count);
  for (int64_t done = 0; done < count; ++done) {
    const int64_t i = reverse ? count - 1 - done : done;
    const int64_t previous = reverse ? i + step : i - step;
    const bool is_first = i / step % dims[axis] == (reverse ? dims[axis] - 1 : 0);
    const uint64_t added = exclusive ? (is_first ? 0 : x[previous]) : x[i];
    sums[i] = static_cast<int64_t>((is_first ? 0 : sums[previous]) + added);
  }
  return AsIntegers(IntegerTensor(dtype, sums));
}

}  // namespace phi::test
