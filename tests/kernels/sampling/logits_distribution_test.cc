// sample_logits keeps the tokens that its definition keeps, and draws them at their rates.
#include <algorithm>
#include <cmath>
#include <random>

#include "tests/kernels/sampling/logit_sampler.h"
#include "tests/support/chi_square.h"

namespace phi::test {
namespace {

class LogitDraws : public OnEachBackend {
 protected:
  Row Counts(const Row& row, const Request& request, DataType dtype, int64_t draws) const {
    ctx().GetGenerator()->SetCurrentSeed(row.size());
    LogitSampler sampler(ctx(), {row}, {request}, dtype, draws);
    sampler.Launch(/*wants_logprobs=*/false);
    Row counts(row.size());
    for (const int64_t id : sampler.Ids()) ++counts.at(id);
    return counts;
  }

  // The CPU is given fewer draws of a long row.
  void ExpectFit(const Row& row, const Request& request, DataType dtype) const {
    const int64_t draws =
        backend() == Backend::GPU ? 20000 : std::min<int64_t>(10000, 2000000 / row.size());
    const Row chances = Chances(Rounded(row, dtype), request);
    const Row counts = Counts(row, request, dtype, draws);
    SCOPED_TRACE(testing::Message() << row.size() << " of " << dtype << ", " << request);
    EXPECT_TRUE(Fits(counts, chances));
    for (size_t i = 0; i < row.size(); ++i)
      ASSERT_TRUE(counts[i] > 0 || chances[i] * draws < 20) << "token " << i << " is missing";
  }
};
PHI_RUN_ON_EACH_BACKEND(LogitDraws);

TEST_P(LogitDraws, FitTheDefinitionForRandomSettings) {
  std::mt19937 random(3);
  const auto between = [&](float low, float high) {
    return std::uniform_real_distribution<float>(low, high)(random);
  };
  for (int trial = 0; trial < 60;) {
    const auto size = static_cast<int>(std::exp(between(1, 11)));
    const Row row = GaussianRow(size, between(0.5, 4), random());
    Request request{between(0.3F, 2)};
    if (random() % 3 > 0) request.top_k = static_cast<int>(std::exp(between(0.5, 9)));
    if (random() % 3 > 0) request.top_p = between(0.05F, 1);
    if (random() % 3 == 0) request.min_p = std::exp(between(-8, 0));
    const DataType dtype = FloatTypes()[trial % 3];
    if (IsBorderline(Rounded(row, dtype), request)) continue;
    ExpectFit(row, request, dtype);
    ++trial;
  }
}

// The probabilities are 1/16, 1/2, 1/8, 1/4 and 1/16.
TEST_P(LogitDraws, ApplyTopKThenTopPThenMinP) {
  const Row row = {0, std::log(8), std::log(2), std::log(4), 0};
  const auto kept = [&](const Request& request) {
    std::vector<bool> seen;
    for (const double count : Counts(row, request, DataType::FLOAT32, 2000))
      seen.push_back(count > 0);
    return seen;
  };
  using testing::ElementsAre;
  EXPECT_THAT(kept({1, 4}), ElementsAre(1, 1, 1, 1, 0));
  EXPECT_THAT(kept({1, 0, 0.8F}), ElementsAre(0, 1, 1, 1, 0));
  // Among the top three, the first two already hold 6/7.
  EXPECT_THAT(kept({1, 3, 0.8F}), ElementsAre(0, 1, 0, 1, 0));
  // Had min_p come first, the best token alone would hold 2/3.
  EXPECT_THAT(kept({1, 0, 0.6F, 0.3F}), ElementsAre(0, 1, 0, 1, 0));
  // The temperature squares the ratios before min_p sees them.
  EXPECT_THAT(kept({0.5, 0, 1, 0.3F}), ElementsAre(0, 1, 0, 0, 0));
  for (const int no_limit : {0, -1, 5, INT32_MAX})
    EXPECT_THAT(kept({1, no_limit, 2, -1}), testing::Each(true));
}

// With equal weights, the k-th token is as likely as any, so a cut that is off by one shows.
TEST_P(LogitDraws, KeepExactlyKTokensAtEveryK) {
  const int size = backend() == Backend::GPU ? 20001 : 301;
  Row rising(size), two_levels(size), zeros(size);
  for (int i = 0; i < size; ++i) {
    rising[i] = i;
    two_levels[i] = i % 7 == 0;
    zeros[i] = i % 3 == 0 ? -0x1p-149 : i % 2 == 0 ? 0.0 : -0.0;
  }
  for (const Row& row : {GaussianRow(size, 1, 4), rising, two_levels, zeros}) {
    const std::vector<int> ranking = Ranking(Rounded(row));
    for (const int k : {2, 31, 250, 256, 257, 1024, 2032, 2033, 2049, 5000, size - 1}) {
      if (k >= size) continue;
      const Row counts = Counts(row, {INFINITY, k}, DataType::FLOAT32, 20 * k);
      for (int rank = 0; rank < size; ++rank)
        ASSERT_EQ(counts[ranking[rank]] > 0, rank < k) << "k " << k << ", rank " << rank;
    }
  }
}

// Each of them is below float32's resolution beside the best, and together they have 0.4%.
TEST_P(LogitDraws, ReachRareTokensAtTheirTrueRate) {
  const bool is_gpu = backend() == Backend::GPU;
  const int size = is_gpu ? 100000 : 200;
  const int draws = is_gpu ? 400000 : 50000;
  Row row(size, std::log(0.004 / size));
  row[size / 2] = 0;
  for (const int k : {0, size - 1}) {
    const Row chances = Chances(Rounded(row), {1, k});
    const double rare = draws - Counts(row, {1, k}, DataType::FLOAT32, draws)[size / 2];
    const double expected = draws * (1 - chances[size / 2]);
    EXPECT_NEAR(rare, expected, 4 * std::sqrt(expected));
  }
}

TEST_P(LogitDraws, DifferFromOffsetToOffsetAtTheRightRates) {
  constexpr int kDraws = 20000;
  const Row row = Rounded(GaussianRow(40, 1, 5));
  Row counts(row.size());
  for (const int64_t id : LogitSampler(ctx(), {row}, {{0.8F, 20, 0.9F}}, DataType::FLOAT32, kDraws)
                              .Draw(std::vector<int64_t>(kDraws, 7), Seeds(kDraws)))
    ++counts.at(id);
  EXPECT_TRUE(Fits(counts, Chances(row, {0.8F, 20, 0.9F})));
}

}  // namespace
}  // namespace phi::test
