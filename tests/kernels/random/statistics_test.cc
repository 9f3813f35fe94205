// With fixed seeds. A bound of 4 standard errors, or its like, is passed by chance once in 15,000.
#include <algorithm>
#include <cmath>

#include "phi/funcs/gaussian_distribution.h"
#include "tests/kernels/random/fills.h"
#include "tests/support/chi_square.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using Statistics = Fills;
PHI_RUN_ON_EACH_FILL(Statistics);

using Values = std::vector<double>;
constexpr int64_t kCount = 1000000;
const double kStandardError = 1 / std::sqrt(kCount);

double NormalCdf(double x) { return std::erfc(-x / M_SQRT2) / 2; }

template <typename Term>
double Mean(const Values& values, Term term) {
  double sum = 0;
  for (size_t i = 0; i < values.size(); ++i) sum += term(i);
  return sum / static_cast<double>(values.size());
}

double Moment(const Values& x, int order) {
  return Mean(x, [&](size_t i) { return std::pow(x[i], order); });
}

// Of two standardised series, the second shifted by `lag`.
double Correlation(const Values& a, const Values& b, size_t lag = 0) {
  return Mean(a, [&](size_t i) { return a[i] * b[(i + lag) % b.size()]; });
}

// Kolmogorov and Smirnov's statistic, times sqrt(n). Values are rounded, so the distributions are
// compared halfway between one drawn value and the next.
template <typename Cdf>
double KolmogorovSmirnov(Values x, Cdf cdf) {
  std::sort(x.begin(), x.end());
  double gap = 0;
  for (size_t i = 1; i < x.size(); ++i) {
    if (x[i] == x[i - 1]) continue;
    gap = std::max(gap, std::abs(static_cast<double>(i) / kCount - cdf((x[i] + x[i - 1]) / 2)));
  }
  return gap / kStandardError;
}

TEST_P(Statistics, UniformFitsAndStaysBelowItsUpperBound) {
  for (const double min : {0, 1}) {
    Values x = AsDoubles(Uniform(kCount, min, min + 1, 7));
    EXPECT_GE(*std::min_element(x.begin(), x.end()), min);
    EXPECT_LT(*std::max_element(x.begin(), x.end()), min + 1);
    EXPECT_LT(KolmogorovSmirnov(x, [&](double v) { return v - min; }), 2.3);
    for (double& value : x) value -= min + 0.5;
    EXPECT_NEAR(Moment(x, 1), 0, 4 * kStandardError / std::sqrt(12));
    EXPECT_NEAR(Moment(x, 2), 1.0 / 12, 4 * kStandardError / std::sqrt(180));
  }
}

TEST_P(Statistics, GaussianFitsInItsBodyAndItsTails) {
  const Values x = AsDoubles(Gaussian(kCount, 0, 1, 8));
  EXPECT_LT(KolmogorovSmirnov(x, NormalCdf), 2.3);
  EXPECT_NEAR(Moment(x, 1), 0, 4 * kStandardError);
  EXPECT_NEAR(Moment(x, 2), 1, 4 * kStandardError * std::sqrt(2));
  EXPECT_NEAR(Moment(x, 3), 0, 4 * kStandardError * std::sqrt(15));
  EXPECT_NEAR(Moment(x, 4), 3, 4 * kStandardError * std::sqrt(96));
  for (const double rounded : {3.0, 3.5, 3.875}) {
    const double tail = 2 * NormalCdf(-rounded + EpsilonOf(dtype()));  // half a step at 2 to 4
    EXPECT_NEAR(Mean(x, [&](size_t i) { return std::abs(x[i]) >= rounded; }), tail,
                4 * kStandardError * std::sqrt(tail));
  }
}

// The two values of a pair share a radius, and for 16-bit types a single word.
TEST_P(Statistics, TheValuesOfAGaussianPairAreIndependent) {
  constexpr int kBins = 16;
  const Values x = AsDoubles(Gaussian(kCount, 0, 1, 9));
  const auto bin = [](double z) { return static_cast<int>(NormalCdf(z) * (kBins - 1e-9)); };
  Values joint(kBins * kBins), marginal(kBins), independent;
  for (int64_t i = 0; i < kCount; i += 2) ++joint[bin(x[i]) * kBins + bin(x[i + 1])];
  for (const double z : x) marginal[bin(z)] += 1.0 / kCount;
  for (const double a : marginal) {
    for (const double b : marginal) independent.push_back(a * b);
  }
  EXPECT_TRUE(Fits(joint, independent));
}

TEST_P(Statistics, ElementsCallsAndNeighbouringSeedsAreUncorrelated) {
  for (const bool is_uniform : {true, false}) {
    const auto draw = [&](int seed) {
      return AsDoubles(is_uniform ? Uniform(kCount, -std::sqrt(3), std::sqrt(3), seed)
                                  : Gaussian(kCount, 0, 1, seed));
    };
    ctx().GetGenerator()->SetCurrentSeed(100);
    const Values first = draw(0), second = draw(0), one = draw(1), two = draw(2);
    for (const size_t lag : {0, 1, 2, 4, 8, 1024}) {
      EXPECT_NEAR(Correlation(first, first, lag), lag == 0 ? 1 : 0, 6 * kStandardError) << lag;
      EXPECT_NEAR(Correlation(first, second, lag), 0, 4 * kStandardError) << lag;
      EXPECT_NEAR(Correlation(second, first, lag), 0, 4 * kStandardError) << lag;
      EXPECT_NEAR(Correlation(one, two, lag), 0, 4 * kStandardError) << lag;
    }
  }
}

// Too rare to draw, so the distribution is given the smallest words.
template <typename T>
void ExpectTailsPastSixSigma() {
  Values extremes;
  for (uint64_t word = 0; word < 32; ++word) {
    const kps::Bits128 bits{sizeof(T) == 4 ? word << 59 : word, word << 59};
    const auto values = funcs::GaussianDistribution<T>(0, 1)(bits);
    extremes.insert(extremes.end(), {values[0], values[1]});
  }
  EXPECT_GT(*std::max_element(extremes.begin(), extremes.end()), 6);
  EXPECT_LT(*std::min_element(extremes.begin(), extremes.end()), -6);
}

TEST(GaussianTails, ReachSixSigmaOnBothSidesInEveryDtype) {
  ExpectTailsPastSixSigma<double>();
  ExpectTailsPastSixSigma<float>();
  ExpectTailsPastSixSigma<float16>();
  ExpectTailsPastSixSigma<bfloat16>();
}

}  // namespace
}  // namespace phi::test
