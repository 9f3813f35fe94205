#pragma once

#include <gtest/gtest.h>

#include "tests/kernels/linear/inputs.h"

namespace phi::test {

// Whether out has the dtype and the shape that it should, and is the float64 result, rounded once
// after no more error than float32 explains. It looks at every `output_step`th column, counting
// from the last. All the tensors are contiguous and on the host. Sums with fewer bits than
// float32's may be wrong by `short_sum_error` of their terms' magnitudes too.
testing::AssertionResult IsLinearOf(const DenseTensor& out, const LinearInputs& in,
                                    int64_t output_step = 1, double short_sum_error = 0);

}  // namespace phi::test
