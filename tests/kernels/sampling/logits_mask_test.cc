// `allowed`, beside the same row with -inf written over the other tokens.
#include <cmath>
#include <random>

#include "tests/kernels/sampling/logit_sampler.h"

namespace phi::test {
namespace {

using testing::Each;

using Allowed = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Allowed);

// The rows have odd widths, so each starts at another alignment.
TEST_P(Allowed, DrawsAsIfTheOthersWereMinusInfinityAndKeepsTheRawLogprob) {
  std::mt19937 random(3);
  std::vector<Request> requests = MixedRequests();
  requests.push_back({9, 7000, 0.8F});
  int variation = 0;
  for (const auto& [size, batch] :
       {std::pair{1, 12}, {33, 12}, {33, 600}, {999, 600}, {1025, 12}, {40001, 12}, {20001, 48}}) {
    for (const double share : {0.002, 0.5, 1.0}) {
      const DataType dtype = FloatTypes()[variation++ % 4 % 3];
      Row row = Rounded(GaussianRow(size, 3, variation), dtype);
      for (int i = 0; i < size && variation % 2 == 0; ++i) row[i] = std::round(row[i]);
      std::vector<bool> bits(size);
      for (int i = 0; i < size; ++i) bits[i] = std::bernoulli_distribution(share)(random);
      bits[variation % 2 == 0 ? 0 : size - 1] = true;
      Row masked = row;
      for (int i = 0; i < size; ++i) masked[i] = bits[i] ? row[i] : -INFINITY;

      LogitSampler sampler(ctx(), std::vector<Row>(batch, row), requests, dtype);
      sampler.Allow(bits);
      const std::vector<int64_t> ids = sampler.Draw(Seeds(batch));
      SCOPED_TRACE(Sprintf("%s, %d x %d, a share of %f", dtype, batch, size, share));
      ASSERT_EQ(ids, LogitSampler(ctx(), {masked}, requests, dtype, batch).Draw(Seeds(batch)));
      const Row log_softmax = LogSoftmax(row);
      const std::vector<float> logprobs = sampler.Logprobs();
      for (int b = 0; b < batch; ++b) ASSERT_NEAR(logprobs[b], log_softmax[ids[b]], 4e-6);
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Allowed, NothingAllowedIsADataFault) {
  for (const auto& [size, batch] : {std::pair{5, 11}, {5, 600}, {30001, 11}}) {
    LogitSampler sampler(ctx(), {Row(size, 1)}, MixedRequests(), DataType::FLOAT32, batch);
    sampler.Allow(std::vector<bool>(size));
    EXPECT_THAT(sampler.Draw(), Each(0));
    EXPECT_THAT(sampler.Logprobs(), Each(testing::IsNan()));
    EXPECT_EQ(ctx().TakeDataFaults(), kSamplingRowFault);
  }
}

TEST_P(Allowed, AForbiddenInfinityIsNotDrawn) {
  for (const auto& [size, batch] : {std::pair{5, 600}, {30001, 11}}) {
    Row row(size, 1);
    row[2] = INFINITY;
    std::vector<bool> bits(size);
    bits[4] = true;
    LogitSampler sampler(ctx(), {row}, MixedRequests(), DataType::FLOAT16, batch);
    sampler.Allow(bits);
    EXPECT_THAT(sampler.Draw(), Each(4));
    EXPECT_THAT(sampler.Logprobs(), Each(-INFINITY));
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

}  // namespace
}  // namespace phi::test
