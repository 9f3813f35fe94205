#include <algorithm>
#include <cmath>

#include "phi/kernels/top_logprobs_kernel.h"
#include "tests/kernels/sampling/logit_sampler.h"
#include "tests/support/errors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;
using testing::IsNan;

class TopLogprobs : public OnEachBackend {
 protected:
  struct Top {
    std::vector<float> logprobs;
    std::vector<int64_t> ids;
  };

  // Of the last row of a batch.
  Top TopOf(const Row& row, int n, DataType dtype = DataType::FLOAT32, int64_t batch = 1) const {
    DenseTensor logprobs, ids;
    FindOp("top_logprobs")(ctx(), {RowsOnDevice(ctx(), {row}, dtype, batch)}, {n},
                           {&logprobs, &ids});
    EXPECT_EQ(ids.dims(), DDim({batch, n}));
    return {Download<float>(ctx(), logprobs.Slice(batch - 1, batch)),
            Download<int64_t>(ctx(), ids.Slice(batch - 1, batch))};
  }

  void ExpectRight(const Row& unrounded, int n, DataType dtype = DataType::FLOAT32) const {
    SCOPED_TRACE(Sprintf("%s, %d tokens, n = %d", dtype, unrounded.size(), n));
    const Row row = Rounded(unrounded, dtype), log_softmax = LogSoftmax(row);
    const std::vector<int> ranking = Ranking(row);
    const Top alone = TopOf(row, n, dtype);
    ASSERT_EQ(alone.ids, std::vector<int64_t>(ranking.begin(), ranking.begin() + n));
    for (int i = 0; i < n; ++i) {
      const auto expected = static_cast<float>(log_softmax[ranking[i]]);
      ASSERT_THAT(alone.logprobs[i], testing::FloatNear(expected, 4e-6F));
    }
    if (backend() != Backend::GPU) return;
    for (const int64_t batch : {40, 2400}) {
      const Top in_batch = TopOf(row, n, dtype, batch);
      ASSERT_EQ(in_batch.ids, alone.ids) << batch;
      ASSERT_EQ(in_batch.logprobs, alone.logprobs) << batch;
    }
  }
};
PHI_RUN_ON_EACH_BACKEND(TopLogprobs);

TEST_P(TopLogprobs, MatchASortInAnyBatch) {
  int variation = 0;
  for (const int size : {1, 31, 1024, 2049, 32000, 128257}) {
    for (const int n : {1, 20, 129, 1024})
      ExpectRight(GaussianRow(size, 3, n), std::min(n, size), FloatTypes()[variation++ % 3]);
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(TopLogprobs, BreakTiesByIndexHoweverManyThereAre) {
  for (const double tie : {0.0, -0.3, -double{INFINITY}}) {
    Row row(70001, tie);
    row[69000] = row[5] = 2;
    for (const int n : {1, 20, 1024}) ExpectRight(row, n);
  }
  ExpectRight(Row(70001, 7), 600, DataType::BFLOAT16);
}

TEST_P(TopLogprobs, AgreeWithTheSamplerToTheBit) {
  const Row row = GaussianRow(50257, 4, 1);
  LogitSampler greedy(ctx(), {row}, {{0}});
  EXPECT_EQ(TopOf(row, 1).ids, greedy.Draw());
  EXPECT_EQ(TopOf(row, 1).logprobs, greedy.Logprobs());
}

TEST_P(TopLogprobs, PutNanLastAndGiveInfinityEverything) {
  for (const int64_t batch : {1, 600}) {
    const Top top = TopOf({NAN, -INFINITY, 3, NAN}, 4, DataType::FLOAT16, batch);
    EXPECT_THAT(top.ids, ElementsAre(2, 1, 0, 3));
    EXPECT_THAT(top.logprobs, ElementsAre(0, -INFINITY, IsNan(), IsNan()));
    EXPECT_THAT(TopOf({1, INFINITY}, 2, DataType::FLOAT16, batch).logprobs,
                ElementsAre(0, -INFINITY));
    EXPECT_EQ(ctx().TakeDataFaults(), 0);
  }
}

TEST_P(TopLogprobs, ARowWithNothingIsADataFault) {
  for (const float fill : {NAN, -INFINITY}) {
    for (const auto& [size, batch] : {std::pair{5, 600}, {30001, 2}}) {
      const Top top = TopOf(Row(size, fill), 2, DataType::FLOAT32, batch);
      EXPECT_THAT(top.ids, ElementsAre(0, 1));
      EXPECT_THAT(top.logprobs, testing::Each(IsNan()));
      EXPECT_EQ(ctx().TakeDataFaults(), kSamplingRowFault);
    }
  }
}

TEST_P(TopLogprobs, RefuseAnNOutOfRange) {
  EXPECT_REFUSED(TopOf(Row(2000), -1), "top_logprobs", "from 0 to 1024");
  EXPECT_REFUSED(TopOf(Row(2000), 1025), "top_logprobs", "from 0 to 1024");
  EXPECT_REFUSED(TopOf(Row(3), 4), "top_logprobs", "the 3 columns");
}

TEST_P(TopLogprobs, TheKernelLinksByNameAndTakesAnNOfZero) {
  const DenseTensor logits = RowsOnDevice(ctx(), {{1, 2}}, DataType::FLOAT32, 0);
  DenseTensor logprobs, ids;
  WithContext([&](const auto& ctx) { TopLogprobsKernel<float>(ctx, logits, 0, &logprobs, &ids); });
  EXPECT_EQ(logprobs.dims(), DDim({1, 0}));
}

}  // namespace
}  // namespace phi::test
