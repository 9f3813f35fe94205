#include "tests/kernels/norm/reference.h"

#include <algorithm>
#include <cmath>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {

NormReference::NormReference(const Doubles& sums, int64_t width, bool is_rms, const Doubles& weight,
                             const Doubles& bias, double epsilon, DataType dtype)
    : width(width), error(8 * WorkingEpsilonOf(dtype)) {
  for (size_t first = 0; first < sums.size(); first += width) {
    const double* row = &sums[first];
    long double mean = 0, variance = 0, magnitude = 0;
    for (int64_t c = 0; c < width; ++c) {
      mean += is_rms ? 0 : row[c];
      magnitude += std::abs(row[c]);
    }
    mean /= width;
    for (int64_t c = 0; c < width; ++c) variance += (row[c] - mean) * (row[c] - mean);
    means.push_back(mean);
    variances.push_back(variance / width);
    magnitudes.push_back(magnitude / width);
    const double inverse =
        inverse_deviations.emplace_back(1 / std::sqrt(variances.back() + epsilon));
    for (int64_t c = 0; c < width; ++c) {
      const double w = weight.empty() ? 1 : weight[c], b = bias.empty() ? 0 : bias[c];
      y.push_back((row[c] - mean) * inverse * w + b);
      // The mean's error is in proportion to the values, however small their differences are.
      slack.push_back(
          error * ((std::abs(row[c]) + magnitudes.back()) * inverse * std::abs(w) + std::abs(b)));
    }
  }
}

testing::AssertionResult NormReference::IsOut(const DenseTensor& out) const {
  return RoundsFrom(out, y, slack);
}

testing::AssertionResult NormReference::IsQuantized(const DenseTensor& out, const Doubles& factors,
                                                    double lowest, double highest) const {
  Doubles expected(y.size()), scaled_slack(y.size());
  for (size_t i = 0; i < y.size(); ++i) {
    const double factor = factors[i / width % factors.size()];
    expected[i] = std::clamp(factor * y[i], lowest, highest);
    scaled_slack[i] = 2 * factor * slack[i];
    if (out.dtype() != DataType::INT8) continue;
    // Away from a tie only one integer will do.
    const double low = std::round(expected[i] - scaled_slack[i]),
                 high = std::round(expected[i] + scaled_slack[i]);
    expected[i] = (low + high) / 2;
    scaled_slack[i] = (high - low) / 2;
  }
  return RoundsFrom(out, expected, scaled_slack);
}

testing::AssertionResult NormReference::AreMoments(const DenseTensor& mean,
                                                   const DenseTensor& variance) const {
  Doubles mean_slack, variance_slack;
  for (size_t r = 0; r < means.size(); ++r) {
    mean_slack.push_back(error * magnitudes[r]);
    variance_slack.push_back(error * variances[r] + std::pow(mean_slack[r], 2));
  }
  const testing::AssertionResult is_mean = RoundsFrom(mean, means, mean_slack);
  return is_mean ? RoundsFrom(variance, variances, variance_slack) : is_mean;
}

testing::AssertionResult NormReference::IsInverseDeviation(const DenseTensor& actual) const {
  Doubles inverse_slack = inverse_deviations;
  for (double& value : inverse_slack) value *= error;
  return RoundsFrom(actual, inverse_deviations, inverse_slack);
}

Doubles ValuesOf(const DenseTensor& tensor) {
  return tensor.initialized() ? AsDoubles(tensor) : Doubles();
}

Doubles SumOf(const std::vector<DenseTensor>& terms) {
  Doubles sums(terms[0].numel());
  for (const DenseTensor& term : terms) {
    const Doubles values = ValuesOf(term);
    for (size_t i = 0; i < sums.size() && !values.empty(); ++i)
      sums[i] += values[i % values.size()];
  }
  return sums;
}

testing::AssertionResult IsRoundedSum(const DenseTensor& rounded,
                                      const std::vector<DenseTensor>& terms) {
  double reach = 0;
  for (const DenseTensor& term : terms) {
    double largest = 0;
    for (const double value : ValuesOf(term)) largest = std::max(largest, std::abs(value));
    reach += largest;
  }
  return RoundsFrom(rounded, SumOf(terms), {reach * EpsilonOf(DataType::FLOAT32)});
}

Doubles SumOfEmbeddings(const std::vector<DenseTensor>& ids,
                        const std::vector<DenseTensor>& tables) {
  const int64_t width = tables[0].dims()[1];
  int64_t tokens = 0;
  for (const DenseTensor& list : ids) tokens = std::max(tokens, list.numel());
  Doubles sums(tokens * width);
  for (size_t t = 0; t < ids.size(); ++t) {
    const Doubles rows = AsDoubles(ids[t]), table = AsDoubles(tables[t]);
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] += table.at(static_cast<size_t>(rows[i / width % rows.size()]) * width + i % width);
    }
  }
  return sums;
}

}  // namespace phi::test
