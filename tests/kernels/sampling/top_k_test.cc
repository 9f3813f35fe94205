#include <cmath>

#include "tests/kernels/sampling/sampler.h"

namespace phi::test {
namespace {

class TopK : public OnEachBackend {
 protected:
  void ExpectSorted(const Row& row, int k, DataType dtype = DataType::FLOAT32) const {
    Sampler sampler(ctx(), {row, row}, {0.9F}, dtype);
    sampler.Launch(1, k);
    const Row rounded = Rounded(row, dtype);
    const std::vector<int> ranking = Ranking(rounded);
    Row ids, scores;
    for (int i = 0; i < 2 * k; ++i) {
      ids.push_back(ranking[i % k]);
      scores.push_back(rounded[ranking[i % k]]);
    }
    SCOPED_TRACE(Sprintf("%s, %d tokens, k = %d", dtype, row.size(), k));
    EXPECT_EQ(sampler.topk_ids.dims(), DDim({2, k}));
    EXPECT_EQ(sampler.Values(sampler.topk_ids), ids);
    EXPECT_THAT(sampler.Values(sampler.topk_scores),
                testing::Pointwise(testing::NanSensitiveDoubleEq(), scores));
  }
};
PHI_RUN_ON_EACH_BACKEND(TopK);

TEST_P(TopK, MatchesASort) {
  for (const DataType dtype : FloatTypes()) {
    for (const int size : {1024, 2049, 50257}) {
      for (const int k : {1, 20, 21, 1024}) ExpectSorted(SoftmaxRow(size, 2, k), k, dtype);
    }
  }
}

TEST_P(TopK, RanksZerosNegativesAndNan) {
  ExpectSorted({NAN, -1, 0, -0.0, 0, -INFINITY, INFINITY, NAN, 2}, 9);
  ExpectSorted({0.5}, 1);
  Row mostly_nan(30001, NAN);
  mostly_nan[29999] = -5;
  ExpectSorted(mostly_nan, 700);
}

TEST_P(TopK, BreaksTiesByIndexHoweverManyThereAre) {
  ExpectSorted(Row(70001, 0.25), 1000);
  Row rising(70001);
  std::iota(rising.begin(), rising.end(), 1.0);
  ExpectSorted(rising, 1000, DataType::BFLOAT16);
}

TEST_P(TopK, IsTheSameForManyShortRows) {
  const Row row = {0.25, NAN, 0.5, -0.0, 0.25, 0};
  Sampler sampler(ctx(), {row}, {0.9F}, DataType::FLOAT16, 3000);
  sampler.Launch(1, 6);
  EXPECT_THAT(sampler.Values(sampler.topk_ids.Slice(2999, 3000)),
              testing::ElementsAre(2, 0, 4, 3, 5, 1));
}

TEST_P(TopK, ChangesNoDrawAndIsLeftAloneUnlessKIsPositive) {
  Sampler sampler(ctx(), {SoftmaxRow(100, 1, 1)}, {0.9F}, DataType::FLOAT32, 200);
  for (const int k : {0, -3}) {
    sampler.Launch(4, k);
    EXPECT_FALSE(sampler.topk_ids.IsInitialized() || sampler.topk_scores.meta().valid());
  }
  const std::vector<int64_t> without = sampler.Ids();
  sampler.Launch(4, 1);
  EXPECT_EQ(sampler.Ids(), without);
}

}  // namespace
}  // namespace phi::test
