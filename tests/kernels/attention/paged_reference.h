// Paged attention in float64, one row at a time. It shares no code with the kernels.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "tests/kernels/attention/paged_inputs.h"

namespace phi::test {

// Checks both outputs, in all rows or in those given, where a row is token * heads + head. The
// offsets must be valid, and the keys and values that the rows see must be finite.
testing::AssertionResult IsPagedAttention(const PagedResult& result, const PagedInputs& in,
                                          std::vector<int64_t> rows = {});

}  // namespace phi::test
