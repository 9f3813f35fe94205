// The reductions by their definitions, in long double.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::test {

using Axes = std::vector<int64_t>;

// An op's first attribute. The searches take one axis.
OpAttribute AxesAttribute(const std::string& op, const Axes& axes);

// Seeded values that suit the op: a product stays in range, and `any` and `all` give both answers
// over `length` elements.
DenseTensor InputFor(const std::string& op, DataType dtype, const DDim& dims, int64_t length,
                     uint32_t seed);

// Both tensors are on the host. Empty `axes` means all. A _raw op counts as its plain form.
testing::AssertionResult IsReduction(const std::string& op, const DenseTensor& x, const Axes& axes,
                                     const DenseTensor& out);

testing::AssertionResult IsSegmentMean(const DenseTensor& out, const DenseTensor& x,
                                       const DenseTensor& offsets);

}  // namespace phi::test
