#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

namespace phi::test {

// Pearson's test, at about one false alarm in 30,000. An outcome of probability 0 must never occur.
inline testing::AssertionResult Fits(const std::vector<double>& counts,
                                     const std::vector<double>& probabilities) {
  const double draws = std::accumulate(counts.begin(), counts.end(), 0.0);
  double statistic = 0;
  double degrees = -1;
  double seen = 0;
  double expected = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (probabilities[i] == 0 && counts[i] > 0) {
      return testing::AssertionFailure() << "outcome " << i << " is impossible, but was drawn";
    }
    // Rare outcomes are pooled, since the test needs a fair count in each cell.
    seen += counts[i];
    expected += probabilities[i] * draws;
    if (expected < 10) continue;
    statistic += (seen - expected) * (seen - expected) / expected;
    ++degrees;
    seen = expected = 0;
  }
  if (degrees < 1) return testing::AssertionSuccess();
  // Wilson and Hilferty: the cube root of a chi-square variate is close to normal.
  const double variance = 2 / (9 * degrees);
  const double z = (std::cbrt(statistic / degrees) - (1 - variance)) / std::sqrt(variance);
  if (z < 4) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "chi-square is " << statistic << " on " << degrees << " degrees of freedom";
}

}  // namespace phi::test
