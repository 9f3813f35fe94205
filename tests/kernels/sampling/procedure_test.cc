// Each draw is exactly the token that the documented procedure gives, on every path.
#include <algorithm>
#include <cmath>
#include <random>

#include "phi/primitives/philox.h"
#include "tests/kernels/sampling/sampler.h"

namespace phi::test {
namespace {

using testing::Each;
using testing::ElementsAre;

class Tokens : public OnEachBackend {
 protected:
  // The batch is one row, repeated. The first and last few draws are checked.
  void ExpectProcedure(const Row& row, const Rule& rule, DataType dtype, int64_t batch) const {
    Sampler sampler(ctx(), {row}, rule, dtype, batch);
    const std::vector<int64_t> ids = sampler.Draw(Seeds(batch, 77));
    const Row rounded = Rounded(row, dtype);
    const Row out = sampler.Values(sampler.out);
    for (int64_t r = 0; r < batch; r = r == 2 ? std::max<int64_t>(3, batch - 2) : r + 1) {
      const int id = FollowProcedure(rounded, rule, 77 + r).id;
      ASSERT_EQ(ids[r], id) << dtype << ' ' << sampler.x.dims() << ", p " << rule.p << ", row "
                            << r;
      ASSERT_EQ(out[r], rounded[id]);
    }
  }
};
PHI_RUN_ON_EACH_BACKEND(Tokens);

// Around the sizes of a vector, a warp's load and a tile; then teams of 2, 4, 8 and 16 blocks.
TEST_P(Tokens, FollowTheProcedureAtEveryWidth) {
  int variation = 0;
  for (const int size : {1, 2, 5, 8, 127, 129, 1023, 1024, 1025, 5000, 9001, 32000, 50257}) {
    for (const DataType dtype : FloatTypes()) {
      ++variation;
      const Rule rule{variation % 4 < 2 ? 0.2F : 0.9F, variation % 2 == 0};
      ExpectProcedure(SoftmaxRow(size, 1 + variation % 5, size), rule, dtype, 5);
    }
  }
}

// With more rows, teams shrink, and a warp takes several spans and rereads them in steps.
TEST_P(Tokens, FollowTheProcedureAtEveryBatchSize) {
  for (const int64_t batch : {1, 20, 70}) {
    ExpectProcedure(SoftmaxRow(128256, 1, batch), {0.4F}, DataType::FLOAT32, batch);
    ExpectProcedure(SoftmaxRow(151937, 3, batch), {0.5, false}, DataType::BFLOAT16, batch);
  }
}

// Past 2^19 tokens a span holds several tiles.
TEST_P(Tokens, FollowTheProcedureInALongRow) {
  ExpectProcedure(SoftmaxRow(1200001, 2, 5), {0.3F}, DataType::FLOAT32, 2);
}

TEST_P(Tokens, ReachTheEndOfTheLargestVocabulary) {
  Row row((1 << 24) - 1, 0.5);
  row.back() = 1;
  Sampler sampler(ctx(), {row}, {0.9F}, DataType::BFLOAT16);
  sampler.Launch(1, 2);
  EXPECT_THAT(sampler.Ids(), ElementsAre(row.size() - 1));
  EXPECT_THAT(sampler.Values(sampler.topk_ids), ElementsAre(row.size() - 1, 0));
}

TEST_P(Tokens, FollowTheProcedureOnRandomRowsFullOfTies) {
  std::mt19937 random(9);
  for (int trial = 0; trial < 60; ++trial) {
    const auto size = static_cast<int>(1 + random() % 12000);
    const Row levels = {0, NAN, -1, 0.5 / size, 1.0 / size, 3.0 / size, 1e-12, 0x1p-40};
    std::vector<Row> rows(4, Row(size));
    for (Row& row : rows) {
      for (double& value : row) value = levels[random() % levels.size()];
      row[random() % size] = 1.0 / size;
    }
    const Rule rule{static_cast<double>(random() % 64 + 1) / 128, trial % 2 == 0,
                    trial % 5 == 0 ? static_cast<float>(0.75 / size) : 0};
    const DataType dtype = FloatTypes()[trial % 3];
    const std::vector<int64_t> ids = Sampler(ctx(), rows, rule, dtype).Draw(Seeds(4, trial));
    for (int r = 0; r < 4; ++r) {
      ASSERT_EQ(ids[r], FollowProcedure(Rounded(rows[r], dtype), rule, trial + r).id) << trial;
    }
  }
}

// On a row of equal values, each rejection keeps the tokens before the candidate.
std::vector<int64_t> SeedsWithManyRejections(uint64_t size, uint64_t nucleus, size_t count) {
  std::vector<int64_t> seeds;
  for (int64_t seed = 0; seeds.size() < count; ++seed) {
    uint64_t pool = size;
    for (uint64_t block = 0; block < 12 && pool > nucleus; ++block) {
      const kps::Bits128 bits = kps::Philox(seed, {0, block});
      pool = kps::UniformBelow(bits.high, kps::UniformBelow(bits.low, pool));
    }
    if (pool > nucleus) seeds.push_back(seed);
  }
  return seeds;
}

TEST_P(Tokens, FollowTheProcedureWhenRejectionGivesUp) {
  constexpr int kSize = 1 << 16;
  const std::vector<int64_t> seeds = SeedsWithManyRejections(kSize, 3, 12);
  Row falling(kSize);
  for (int i = 0; i < kSize; ++i) falling[i] = 0x1p-16 - 0x1p-40 * i;
  for (const Row& row : {Row(kSize, 0x1p-16), falling}) {
    for (const bool truncated : {true, false}) {
      const Rule rule{2.5 * 0x1p-16, truncated};
      const std::vector<int64_t> ids =
          Sampler(ctx(), {row}, rule, DataType::FLOAT32, 12).Draw(seeds);
      int gave_up = 0;
      for (size_t r = 0; r < seeds.size(); ++r) {
        const Outcome expected = FollowProcedure(row, rule, seeds[r]);
        EXPECT_EQ(ids[r], expected.id);
        gave_up += expected.rejections == 24 ? 1 : 0;
      }
      EXPECT_GE(gave_up, 6);
    }
  }
}

TEST_P(Tokens, GreedyGivesTheFirstLargestValue) {
  Row wide(40001, 1e-5);
  wide[39000] = wide[20001] = 0.25;
  for (const DataType dtype : FloatTypes()) {
    for (const double p : {0.0, -1.0}) {
      EXPECT_THAT(Sampler(ctx(), {wide}, {p}, dtype, 3).Draw(), Each(20001));
      const std::vector<Row> rows = {{NAN, -3, -2, -2},
                                     {-1, -0.0, 0, NAN},
                                     {2, INFINITY, 3, INFINITY},
                                     {NAN, NAN, -INFINITY, NAN}};
      EXPECT_THAT(Sampler(ctx(), rows, {p}, dtype).Draw(), ElementsAre(2, 1, 1, 2));
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Tokens, AThresholdThatNoneReachesGivesTheBest) {
  for (const double threshold : {0.75, static_cast<double>(NAN)}) {
    EXPECT_THAT(
        Sampler(ctx(), {{0.25, 0.5, 0.25}}, {1, true, threshold}, DataType::FLOAT32, 50).Draw(),
        Each(1));
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Tokens, ABadRowSpoilsOnlyItself) {
  for (const int size : {8, 40000}) {
    for (const double bad : {static_cast<double>(NAN), 0.0, -1.0, 1e-13}) {
      std::vector<Row> rows = {Row(size), Row(size, bad), Row(size)};
      rows[0][2] = rows[2][5] = 1;
      Sampler sampler(ctx(), rows, {0.9F});
      EXPECT_THAT(sampler.Draw(), ElementsAre(2, 0, 5));
      EXPECT_THAT(sampler.Values(sampler.out), ElementsAre(1, testing::IsNan(), 1));
      EXPECT_EQ(ctx().TakeDataFaults(), kSamplingRowFault);
    }
  }
}

TEST_P(Tokens, EachRowHasItsOwnP) {
  Sampler sampler(ctx(), {{0, 1}, {0, 1}, {NAN, NAN}, {0, 0}}, {1});
  sampler.ps = ToDevice(ctx(), HostTensor<float>({4, 1}, {0.5, NAN, 0, 0}));
  EXPECT_THAT(sampler.Draw(), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(sampler.Values(sampler.out), ElementsAre(1, testing::IsNan(), testing::IsNan(), 0));
  EXPECT_EQ(ctx().TakeDataFaults(), kSamplingRowFault);
}

TEST_P(Tokens, ASeededRowDependsOnItsDataAndSeedAlone) {
  const Row row = SoftmaxRow(9001, 1, 6);
  const auto draw = [&](const std::vector<int64_t>& seeds) {
    return Sampler(ctx(), std::vector<Row>(seeds.size(), row), {0.6F}).Draw(seeds);
  };
  const int64_t seven = draw({7})[0], eight = draw({8})[0], nine = draw({9})[0];
  EXPECT_NE(seven, eight);
  EXPECT_THAT(draw({7, 8, 7, 9}), ElementsAre(seven, eight, seven, nine));
  EXPECT_THAT(draw({9, 7, 7, 8}), ElementsAre(nine, seven, seven, eight));
  const std::vector<int64_t> crowd = draw(Seeds(1024, -1000));
  EXPECT_THAT(std::vector<int64_t>(&crowd[1007], &crowd[1010]), ElementsAre(seven, eight, nine));
}

TEST_P(Tokens, OnlySeedMinusOneUsesTheGenerator) {
  Sampler sampler(ctx(), {SoftmaxRow(100, 1, 7)}, {0.9F}, DataType::FLOAT32, 64);
  Generator& generator = *ctx().GetGenerator();
  generator.SetCurrentSeed(11);
  EXPECT_EQ(sampler.Draw(0), sampler.Draw(0));
  sampler.Draw(Seeds(64));
  EXPECT_EQ(generator.GetState().offset, 0);
  const std::vector<int64_t> first = sampler.Draw();
  EXPECT_NE(sampler.Draw(), first);
  generator.SetCurrentSeed(11);
  EXPECT_EQ(sampler.Draw(), first);
}

using BothBackends = OnGpu;

TEST_F(BothBackends, AgreeOnAMillionDraws) {
  const CPUContext cpu;
  for (const bool truncated : {true, false}) {
    const std::vector<Row> row = {SoftmaxRow(61, 5, 8)};
    const Rule rule{0.97F, truncated};
    EXPECT_TRUE(Sampler(ctx(), row, rule, DataType::FLOAT32, 500000).Draw(1) ==
                Sampler(cpu, row, rule, DataType::FLOAT32, 500000).Draw(1));
  }
}

TEST_F(BothBackends, AgreeOnEveryRowOfLargeBatches) {
  const CPUContext cpu;
  for (const DataType dtype : FloatTypes()) {
    for (const int spread : {1, 4}) {
      const std::vector<Row> row = {SoftmaxRow(128256, spread, 9)};
      EXPECT_EQ(Sampler(ctx(), row, {0.8F}, dtype, 150).Draw(2),
                Sampler(cpu, row, {0.8F}, dtype, 150).Draw(2));
    }
  }
}

}  // namespace
}  // namespace phi::test
