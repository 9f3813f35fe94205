// The documented values of a random fill, in float64, from nothing of the library's but Philox.
#pragma once

#include <gtest/gtest.h>

#include "phi/phi.h"

namespace phi::test {

// Whether the host tensor holds what this stream should give. Elements j * diagonal.stride, for j
// below diagonal.count, must hold its value instead.
struct Diagonal {
  int count = 0;
  int stride = 1;
  double value = 0;
};
testing::AssertionResult IsUniformFill(const DenseTensor& actual, kps::RandomStream stream,
                                       double min, double max, const Diagonal& diagonal = {});
// `actual` may be a part of the fill, from element `first` on.
testing::AssertionResult IsGaussianFill(const DenseTensor& actual, kps::RandomStream stream,
                                        double mean, double std, int64_t first = 0);

}  // namespace phi::test
