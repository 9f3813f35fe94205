// Integer tensors as plain vectors.
#pragma once

#include <vector>

#include "phi/phi.h"

namespace phi::test {

using Integers = std::vector<int64_t>;

// Of a host tensor, and back, with every bit of an int64.
Integers AsIntegers(const DenseTensor& tensor);
DenseTensor IntegerTensor(DataType dtype, const DDim& dims, const Integers& values);
inline DenseTensor IntegerTensor(DataType dtype, const Integers& values) {
  return IntegerTensor(dtype, {static_cast<int64_t>(values.size())}, values);
}

// Running sums along `axis` of a tensor of this shape, wrapping around in `dtype`.
Integers RunningSums(const Integers& x, DataType dtype, const DDim& dims, int axis, bool exclusive,
                     bool reverse);

}  // namespace phi::test
