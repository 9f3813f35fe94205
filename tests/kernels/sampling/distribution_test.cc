// Tokens are drawn at the rates that the op's definition gives.
#include <cmath>

#include "tests/kernels/sampling/sampler.h"
#include "tests/support/chi_square.h"

namespace phi::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

Row WorkedExample() { return {0.125, 0.5, 0.0625, 0.25, 0.0625}; }

Row Counts(const std::vector<int64_t>& ids, size_t vocabulary) {
  Row counts(vocabulary);
  for (const int64_t id : ids) ++counts.at(id);
  return counts;
}

TEST(SamplingReference, GivesTheWorkedExample) {
  const auto expect = [](const Rule& rule, const Row& chances) {
    EXPECT_THAT(Distribution(WorkedExample(), rule), Pointwise(DoubleNear(1e-9), chances));
  };
  expect({0.75, true}, {0, 2. / 3, 0, 1. / 3, 0});
  expect({0.75, false}, {0, 2. / 3, 0, 1. / 3, 0});
  expect({0.8, true}, {0.0625, 0.625, 0, 0.3125, 0});
  expect({0.8, false}, {1. / 7, 4. / 7, 0, 2. / 7, 0});
  expect({0.8, true, 0.2}, {0, 2. / 3, 0, 1. / 3, 0});
}

TEST(SamplingReference, ChiSquareTellsTheTwoModesApart) {
  EXPECT_TRUE(Fits({125, 1250, 0, 625, 0}, Distribution(WorkedExample(), {0.8, true})));
  EXPECT_FALSE(Fits({125, 1250, 0, 625, 0}, Distribution(WorkedExample(), {0.8, false})));
  EXPECT_FALSE(Fits({125, 1250, 1, 625, 0}, Distribution(WorkedExample(), {0.8, true})));
}

class Rates : public OnEachBackend {
 protected:
  // In both modes.
  void ExpectFit(const Row& row, Rule rule, DataType dtype, int64_t draws) const {
    for (const bool truncated : {true, false}) {
      rule.truncated = truncated;
      ctx().GetGenerator()->SetCurrentSeed(2024);
      EXPECT_TRUE(Fits(Counts(Sampler(ctx(), {row}, rule, dtype, draws).Draw(), row.size()),
                       Distribution(Rounded(row, dtype), rule)))
          << dtype << ", p " << rule.p << ", threshold " << rule.threshold << ", truncated "
          << truncated;
    }
  }
};
PHI_RUN_ON_EACH_BACKEND(Rates);

TEST_P(Rates, FitTheWorkedExample) {
  for (const Rule& rule : {Rule{0.75}, Rule{0.8F}, Rule{0.8F, true, 0.2F}, Rule{0.9F},
                           Rule{0.9F, true, 0.125}, Rule{1}, Rule{7}, Rule{0.01F}}) {
    ExpectFit(WorkedExample(), rule, DataType::FLOAT32, 200000);
  }
}

TEST_P(Rates, FitRandomRowsInEveryDtype) {
  for (const DataType dtype : FloatTypes()) {
    ExpectFit(SoftmaxRow(301, 2, 1), {0.9F}, dtype, 30000);
    ExpectFit(SoftmaxRow(301, 1, 2), {0.3F, true, 0.01F}, dtype, 30000);
  }
}

TEST_P(Rates, FitARowOfSeveralSpans) {
  ExpectFit(SoftmaxRow(9001, 3, 3), {0.7F}, DataType::FLOAT32, 5000);
}

TEST_P(Rates, FitBfloat16RowsWithManyTies) {
  const Row row = SoftmaxRow(500, 0.01, 4);
  for (const double p : {0.05F, 0.5F}) ExpectFit(row, {p}, DataType::BFLOAT16, 30000);
}

TEST_P(Rates, ReachTheTailOfARowThatTotalsMoreThanOne) {
  const Row row = {0.625, 0.5, 0.0625};
  EXPECT_GT(Distribution(row, {1})[2], 0.05);
  ExpectFit(row, {1}, DataType::BFLOAT16, 20000);
}

TEST_P(Rates, FitRowsThatAreNotProbabilities) {
  ExpectFit({0.125, 0.25, 0.0625}, {0.9F}, DataType::FLOAT32, 20000);
  ExpectFit({-1, 3, NAN, INFINITY, 0.5, -0.0, -INFINITY}, {1}, DataType::FLOAT16, 20000);
  ExpectFit({-1, 3, NAN, INFINITY, 0.5}, {0.9F}, DataType::FLOAT32, 2000);
}

TEST_P(Rates, TellApartTwoValuesOneUlpApart) {
  const Row row = {0.25, std::nextafter(0.25F, 1.F), 0.125};
  EXPECT_THAT(Sampler(ctx(), {row}, {0.25, false}, DataType::FLOAT32, 2000).Draw(),
              testing::Each(1));
  ExpectFit(row, {std::nextafter(static_cast<float>(row[1]), 1.F)}, DataType::FLOAT32, 2000);
}

TEST_P(Rates, KeepToTheFirstFewOfManyEqualValues) {
  ExpectFit(Row(128256, 1.0 / 128256), {1e-4F}, DataType::FLOAT32, 260);
}

TEST_P(Rates, KeepToTheEndOfARisingRow) {
  Row row(20000);
  for (size_t i = 0; i < row.size(); ++i) row[i] = 5e-9 * static_cast<double>(i + 1);
  ExpectFit(row, {1e-3F}, DataType::FLOAT32, 500);
}

TEST_P(Rates, NeighbouringRowsSeedsAndCallsAreIndependent) {
  constexpr int64_t kRows = 40000;
  Sampler sampler(ctx(), {Row(8, 0.125)}, {1}, DataType::FLOAT32, kRows);
  const auto expect_independent = [](const std::vector<int64_t>& a, const std::vector<int64_t>& b,
                                     size_t lag) {
    Row pairs(64);
    for (size_t i = 0; i + lag < a.size(); i += 2) ++pairs[a[i] * 8 + b[i + lag]];
    EXPECT_TRUE(Fits(pairs, Row(64, 1.0 / 64)));
  };
  ctx().GetGenerator()->SetCurrentSeed(3);
  expect_independent(sampler.Draw(), sampler.Draw(), 0);
  expect_independent(sampler.Draw(5), sampler.Draw(5), 1);
  expect_independent(sampler.Draw(5), sampler.Draw(6), 0);
  expect_independent(sampler.Draw(Seeds(kRows)), sampler.Draw(Seeds(kRows)), 1);
}

}  // namespace
}  // namespace phi::test
