#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "phi/phi.h"

namespace phi::test {

// The host tensor's values, repeated to fill `dims`.
std::vector<double> Expanded(const DenseTensor& tensor, const DDim& dims);

// Each takes host tensors. float64 holds a sum or product of narrower types closely enough to
// round.
testing::AssertionResult IsSum(const DenseTensor& out, const DenseTensor& x, const DenseTensor& y);
testing::AssertionResult IsProduct(const DenseTensor& out, const DenseTensor& x,
                                   const DenseTensor& y);
testing::AssertionResult IsGelu(const DenseTensor& out, const DenseTensor& x, bool approximate);
testing::AssertionResult IsSwiglu(const DenseTensor& out, const DenseTensor& x,
                                  const DenseTensor& y);

}  // namespace phi::test
