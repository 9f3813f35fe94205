// All the tensors are on the host.
#pragma once

#include <gtest/gtest.h>

#include "phi/phi.h"

namespace phi::test {

testing::AssertionResult IsSoftmax(const DenseTensor& out, const DenseTensor& x, int axis);

}  // namespace phi::test
