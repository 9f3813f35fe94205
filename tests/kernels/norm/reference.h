// The norms in float64, with tolerances that follow from the dtypes.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "phi/phi.h"

namespace phi::test {

using Doubles = std::vector<double>;

// Of rows of `sums`. A weight or bias that is empty is absent.
struct NormReference {
  NormReference(const Doubles& sums, int64_t width, bool is_rms, const Doubles& weight,
                const Doubles& bias, double epsilon, DataType dtype);

  testing::AssertionResult IsOut(const DenseTensor& out) const;
  // `out` is clip(factors[row] * y); one factor may serve all rows.
  testing::AssertionResult IsQuantized(const DenseTensor& out, const Doubles& factors,
                                       double lowest, double highest) const;
  testing::AssertionResult AreMoments(const DenseTensor& mean, const DenseTensor& variance) const;
  testing::AssertionResult IsInverseDeviation(const DenseTensor& actual) const;

  int64_t width;
  double error;  // relative, of arithmetic in the working type
  Doubles y, slack;
  Doubles means, variances, inverse_deviations, magnitudes;
};

// Elementwise, of host tensors. The smaller repeat, and one that has no memory counts as zeros.
Doubles SumOf(const std::vector<DenseTensor>& terms);
// Empty for a tensor that has no memory.
Doubles ValuesOf(const DenseTensor& tensor);
// Whether `rounded` is that sum, formed in float32.
testing::AssertionResult IsRoundedSum(const DenseTensor& rounded,
                                      const std::vector<DenseTensor>& terms);

// For each token, the sum of its rows. A list of ids that is shorter than another repeats.
Doubles SumOfEmbeddings(const std::vector<DenseTensor>& ids,
                        const std::vector<DenseTensor>& tables);

}  // namespace phi::test
