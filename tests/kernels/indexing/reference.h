// All the tensors are on the host.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "phi/phi.h"

namespace phi::test {

testing::AssertionResult IsLookup(const DenseTensor& out, const DenseTensor& ids,
                                  const DenseTensor& table, int64_t padding_id);
testing::AssertionResult IsTransposition(const DenseTensor& out, const DenseTensor& x,
                                         const std::vector<int>& axes);

}  // namespace phi::test
