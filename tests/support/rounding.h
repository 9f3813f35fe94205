// Comparing results with a float64 reference, by tolerances that come from the dtype.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "phi/phi.h"

namespace phi::test {

// The gap above 1; 0 for an integer type.
double EpsilonOf(DataType dtype);
// That of the type in which arithmetic on `dtype` is done.
double WorkingEpsilonOf(DataType dtype);

// Each element of the host tensor is `expected` rounded to the tensor's dtype, after an error of at
// most slack[i], or slack[0] if there is one for all. NaN matches NaN alone.
testing::AssertionResult RoundsFrom(const DenseTensor& actual, const std::vector<double>& expected,
                                    const std::vector<double>& slack = {0});

}  // namespace phi::test
