// Which token and log-probability sample_logits gives, row by row.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>

#include "phi/kernels/sample_logits_kernel.h"
#include "tests/kernels/sampling/logit_sampler.h"
#include "tests/support/errors.h"

namespace phi::test {
namespace {

using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

constexpr double kMasked = -INFINITY;

using Logits = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Logits);

// The reference's weights are not rounded, which moves a draw that lands at a token's very edge.
TEST_P(Logits, FollowTheProcedureAtEveryWidth) {
  const std::vector<Request> requests = MixedRequests();
  const auto batch = static_cast<int64_t>(requests.size());
  int variation = 0, moved = 0;
  for (const int size : {1, 2, 5, 127, 129, 1023, 1025, 5000, 9001, 32000, 50257}) {
    const DataType dtype = FloatTypes()[++variation % 3];
    const Row row = Rounded(GaussianRow(size, 1 + variation % 4, size), dtype);
    const Row log_softmax = LogSoftmax(row);
    LogitSampler sampler(ctx(), {row}, requests, dtype, batch);
    const std::vector<int64_t> ids = sampler.Draw(Seeds(batch, size));
    for (int b = 0; b < batch; ++b) {
      moved += ids[b] != FollowLogitsProcedure(row, requests[b], size + b) ? 1 : 0;
      EXPECT_NEAR(sampler.Logprobs()[b], log_softmax.at(ids[b]), 4e-6)
          << size << ", " << requests[b];
    }
  }
  EXPECT_LE(moved, 1);
}

TEST_P(Logits, TheOneUnmaskedTokenIsDrawn) {
  Row row(4096, kMasked);
  row[3000] = -5;
  for (const DataType dtype : FloatTypes()) {
    LogitSampler sampler(ctx(), {row}, {{1, 1}, {1, 50}, {1, 1000000}, {INFINITY}}, dtype, 40);
    EXPECT_THAT(sampler.Draw(), Each(3000));
    EXPECT_THAT(sampler.Logprobs(), Each(0));
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Logits, TinyTemperaturesAndTightLimitsGiveTheBest) {
  const std::vector<Request> requests = {{1e-5F},        {1e-39F},         {0},
                                         {-1},           {100, 1},         {100, 0, 0},
                                         {100, 0, -1},   {100, 0, 1e-30F}, {100, 0, 1, 1},
                                         {100, 0, 1, 2}, {0, 2, NAN, NAN}};
  LogitSampler sampler(ctx(), {{3, 12, kMasked}}, requests, DataType::FLOAT16, 330);
  EXPECT_THAT(sampler.Draw(), Each(1));
  EXPECT_THAT(sampler.Logprobs(), Each(testing::FloatNear(-std::log1p(std::exp(-9.F)), 1e-9F)));
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Logits, TheFirstInfinityWins) {
  Row row = GaussianRow(40001, 4, 1);
  row[39000] = row[20001] = INFINITY;
  row[5] = NAN;
  for (const DataType dtype : FloatTypes()) {
    LogitSampler sampler(ctx(), {row}, MixedRequests(), dtype, 22);
    EXPECT_THAT(sampler.Draw(), Each(20001));
    EXPECT_THAT(sampler.Logprobs(), Each(0));
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Logits, TiesGoToTheLowestIndex) {
  const auto draw = [&](const Request& request) {
    return LogitSampler(ctx(), {{1, 20, 20, 20}}, {request}, DataType::BFLOAT16, 200).Draw();
  };
  EXPECT_THAT(draw({1, 1}), Each(1));
  EXPECT_THAT(draw({0}), Each(1));
  for (const Request& two : {Request{1, 2}, Request{1, 0, 0.5}})
    EXPECT_THAT(draw(two), testing::AllOf(Each(AnyOf(1, 2)), testing::IsSupersetOf({1, 2})));
}

TEST_P(Logits, TheWidestRangeDoesNotOverflow) {
  LogitSampler sampler(ctx(), {{-FLT_MAX, FLT_MAX, 0, NAN}}, MixedRequests(), DataType::FLOAT32,
                       55);
  EXPECT_THAT(sampler.Draw(), Each(1));
  EXPECT_THAT(sampler.Logprobs(), Each(0));
}

TEST_P(Logits, NanHasNoMassAndNoPartInTheLogprob) {
  LogitSampler sampler(ctx(), {{NAN, 2, NAN, 2}}, MixedRequests(), DataType::FLOAT32, 220);
  EXPECT_THAT(sampler.Draw(), Each(AnyOf(1, 3)));
  EXPECT_THAT(sampler.Logprobs(), Each(testing::FloatEq(-std::log(2.F))));
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Logits, ABadRowSpoilsOnlyItself) {
  for (const int size : {8, 40000}) {
    const auto expect_spoilt = [&](double fill, const Request& request) {
      std::vector<Row> rows = {Row(size, kMasked), Row(size, fill), Row(size, NAN)};
      rows[0][2] = rows[2][5] = 1;
      LogitSampler sampler(ctx(), rows, {{}, request, {1, 3}});
      EXPECT_THAT(sampler.Draw(), ElementsAre(2, 0, 5)) << request;
      EXPECT_THAT(sampler.Logprobs(), ElementsAre(0, IsNan(), 0));
      EXPECT_EQ(ctx().TakeDataFaults(), kSamplingRowFault);
    };
    for (const Request& request : {Request{0}, Request{1}, Request{1, 3}}) {
      expect_spoilt(NAN, request);
      expect_spoilt(kMasked, request);
    }
    for (const Request& request : {Request{NAN}, Request{1, 1, NAN}, Request{1, 3, 1, NAN}})
      expect_spoilt(1, request);
  }
}

TEST_P(Logits, AnAbsentArgumentHasNoEffect) {
  LogitSampler sampler(ctx(), {GaussianRow(500, 1, 2)}, {{}}, DataType::FLOAT32, 30);
  const std::vector<int64_t> expected = sampler.Draw(Seeds(30), std::vector<int64_t>(30));
  sampler.temperature = sampler.top_k = sampler.top_p = sampler.min_p = sampler.offsets = none;
  sampler.ids = {};
  sampler.Launch(/*wants_logprobs=*/false);
  EXPECT_EQ(sampler.Ids(), expected);
}

TEST_P(Logits, ASettingMayBeOneNumberAnywhereAndAnIntegerOfEitherWidth) {
  LogitSampler sampler(ctx(), {GaussianRow(3000, 1, 2)}, {{0.7F, 40, 0.9F}}, DataType::FLOAT32, 30);
  const std::vector<int64_t> expected = sampler.Draw(Seeds(30, -9), std::vector<int64_t>(30, 4));
  const DDim no_axes = make_ddim({});
  sampler.temperature = HostTensor<float>(no_axes, {0.7F});
  sampler.top_k = HostTensor<int64_t>(no_axes, {40});
  sampler.top_p = ToDevice(ctx(), HostTensor<float>(no_axes, {0.9F}));
  sampler.offsets = ToDevice(ctx(), HostTensor<int32_t>(no_axes, {4}));
  sampler.seeds = ToDevice(
      ctx(), HostTensor(DataType::INT32, {30}, AsDoubles(HostTensor({30}, Seeds(30, -9)))));
  EXPECT_EQ(sampler.Draw(), expected);

  sampler.top_k = HostTensor<int64_t>(no_axes, {(int64_t{1} << 32) + 40});
  const std::vector<int64_t> of_huge_k = sampler.Draw();
  sampler.top_k = none;
  EXPECT_EQ(of_huge_k, sampler.Draw());
}

// The batch decides whether a warp or how many blocks take a row, and the odd width shifts each
// row's alignment.
TEST_P(Logits, ASeededRowIsTheSameInAnyBatch) {
  const std::vector<Request> requests = MixedRequests();
  const int64_t batch = backend() == Backend::GPU ? 1024 : 33;
  for (const int size : {1001, 30001}) {
    const Row row = GaussianRow(size, 2, 6);
    LogitSampler crowd(ctx(), std::vector<Row>(batch, row), requests);
    const std::vector<int64_t> ids = crowd.Draw(Seeds(batch), Seeds(batch, -3));
    for (int64_t b = batch - 22; b < batch; ++b) {
      LogitSampler alone(ctx(), {row}, {requests[b % requests.size()]});
      EXPECT_THAT(alone.Draw({b}, {b - 3}), ElementsAre(ids[b]));
      EXPECT_THAT(alone.Logprobs(), ElementsAre(crowd.Logprobs()[b]));
    }
  }
}

TEST_P(Logits, OnlyACallWithoutSeedsUsesTheGenerator) {
  LogitSampler sampler(ctx(), {GaussianRow(100, 1, 7)}, {{}}, DataType::FLOAT32, 64);
  Generator& generator = *ctx().GetGenerator();
  generator.SetCurrentSeed(11);
  const std::vector<int64_t> first = sampler.Draw();
  EXPECT_NE(sampler.Draw(), first);
  generator.SetCurrentSeed(11);
  LogitSampler(sampler).Draw(Seeds(64));
  EXPECT_EQ(sampler.Draw(), first);
}

TEST_P(Logits, ReachTheEndOfTheLargestVocabulary) {
  Row row((1 << 24) - 1, 0);
  row.back() = 40;
  LogitSampler sampler(ctx(), {row}, {{1, 50}, {1}, {0}}, DataType::BFLOAT16, 3);
  EXPECT_THAT(sampler.Draw(), Each(row.size() - 1));
}

TEST_P(Logits, BadArgumentsAreRefusedBeforeAnythingIsWritten) {
  const auto zeros = [&](DataType dtype, const DDim& dims) {
    return ToDevice(ctx(), HostTensor(dtype, dims, Row(product(dims))));
  };
  const auto expect_refused = [&](const char* reason, auto input, const DenseTensor& bad) {
    LogitSampler sampler(ctx(), {{1, 2}, {3, 4}, {5, 6}}, {{}});
    GuardedTensor ids(ctx(), {DataType::INT64, {3}});
    sampler.ids = ids.tensor();
    sampler.*input = bad;
    EXPECT_REFUSED(sampler.Launch(), "sample_logits", reason);
    EXPECT_TRUE(ids.IsUntouched());
  };
  using S = LogitSampler;
  expect_refused("logits", &S::logits, zeros(DataType::FLOAT32, {3}));
  expect_refused("logits", &S::logits, zeros(DataType::FLOAT32, {3, 1, 2}));
  expect_refused("a token to choose", &S::logits, zeros(DataType::FLOAT32, {3, 0}));
  expect_refused("float64", &S::logits, zeros(DataType::FLOAT64, {3, 2}));
  expect_refused("temperature", &S::temperature, zeros(DataType::FLOAT32, {2}));
  expect_refused("temperature", &S::temperature, zeros(DataType::FLOAT16, {3}));
  expect_refused("top_k", &S::top_k, zeros(DataType::FLOAT32, {3}));
  expect_refused("top_p", &S::top_p, zeros(DataType::FLOAT32, {1, 3}));
  expect_refused("min_p", &S::min_p, zeros(DataType::FLOAT32, {4}));
  expect_refused("seeds", &S::seeds, zeros(DataType::INT16, {3}));
  expect_refused("offsets must come with seeds", &S::offsets, zeros(DataType::INT64, {3}));
  expect_refused("a bit for each token", &S::allowed, zeros(DataType::INT32, {3, 2}));
  expect_refused("allowed", &S::allowed, zeros(DataType::INT64, {3, 1}));
  if (backend() == Backend::GPU)
    expect_refused("top_p", &S::top_p, HostTensor<float>({3}, {1, 1, 1}));
}

TEST_P(Logits, TheKernelLinksByName) {
  LogitSampler s(ctx(), {{0, 0, 90}}, {{}}, DataType::FLOAT16);
  WithContext([&](const auto& ctx) {
    SampleLogitsKernel<float16>(ctx, s.logits, none, none, none, none, none, none, &s.ids, nullptr);
  });
  EXPECT_THAT(s.Ids(), ElementsAre(2));
  s.Allow({false, true, false});
  WithContext([&](const auto& ctx) {
    SampleLogitsWithMaskKernel<float16>(ctx, s.logits, none, none, none, none, none, none,
                                        s.allowed, &s.ids, nullptr);
  });
  EXPECT_THAT(s.Ids(), ElementsAre(1));
}

class LogitsOnBothBackends : public OnGpu {
 protected:
  void ExpectAgreement(const Row& row, const std::vector<Request>& requests, DataType dtype,
                       int64_t batch) const {
    const CPUContext cpu;
    LogitSampler ours(ctx(), {row}, requests, dtype, batch);
    LogitSampler theirs(cpu, {row}, requests, dtype, batch);
    SCOPED_TRACE(testing::Message() << dtype << ' ' << ours.logits.dims());
    const std::vector<int64_t> ids = ours.Draw(Seeds(batch)), expected = theirs.Draw(Seeds(batch));
    const std::vector<float> logprobs = ours.Logprobs(), expected_logprobs = theirs.Logprobs();
    for (int64_t b = 0; b < batch; ++b) {
      ASSERT_EQ(ids[b], expected[b]) << requests[b % requests.size()];
      ASSERT_NEAR(logprobs[b], expected_logprobs[b], 4e-6);
    }
  }
};

TEST_F(LogitsOnBothBackends, AgreeOnAMillionDraws) {
  ExpectAgreement(GaussianRow(61, 3, 8), MixedRequests(), DataType::FLOAT32, 1000000);
}

TEST_F(LogitsOnBothBackends, AgreeOnLongRowsAtEveryBatchSize) {
  int variation = 0;
  for (const int64_t batch : {2, 11, 40, 150}) {
    for (const int spread : {1, 4})
      ExpectAgreement(GaussianRow(128255 + spread, spread, 9), MixedRequests(),
                      FloatTypes()[variation++ % 3], batch);
  }
  ExpectAgreement(GaussianRow(1200001, 2, 5), MixedRequests(), DataType::FLOAT32, 11);
}

TEST_F(LogitsOnBothBackends, AgreeOnManyShortRows) {
  int variation = 0;
  for (const int size : {1, 31, 32, 33, 64, 1000, 2048}) {
    Row row = GaussianRow(size, 2, size);
    for (int i = 3; i < size; i += 3) row[i] = i % 2 == 0 ? std::round(row[i]) : NAN;
    ExpectAgreement(row, MixedRequests(), FloatTypes()[variation++ % 3], 2400);
  }
}

// With every kind of range for the histogram: around 0, far from it, tiny, huge and all one value.
TEST_F(LogitsOnBothBackends, AgreeOnWhereALargeKEnds) {
  for (const auto& [centre, spread] : std::vector<std::pair<double, float>>{
           {0, 3}, {-900, 1}, {1e6, 2}, {0, 1e-36F}, {0, 1e36F}, {0.3, 0}}) {
    Row row = GaussianRow(60001, spread > 0 ? spread : 1e-30, 3);
    for (double& value : row) value += centre;
    std::vector<Request> requests;
    for (const int k : {3, 1024, 1025, 2032, 2033, 10000, 30000, 60000}) {
      // A small p makes the draw depend on the total of all k.
      for (const float heat : {0.3F, 50.F})
        requests.push_back({heat * std::max(spread, 1e-36F), k, 0.4F});
    }
    for (const DataType dtype : {DataType::FLOAT32, DataType::BFLOAT16})
      ExpectAgreement(row, requests, dtype, dtype == DataType::FLOAT32 ? 16 : 80);
  }
}

// Sorted rows, masks and ties are where a first guess at the top k is furthest off.
TEST_F(LogitsOnBothBackends, AgreeOnRowsWithPatterns) {
  std::mt19937 random(9);
  for (int trial = 0; trial < 48; ++trial) {
    const auto size = static_cast<int>(1 + random() % 70000);
    Row row = GaussianRow(size, 2, trial);
    const Row levels = {0, -0.0, NAN, kMasked, -1, 1, -1e-45};
    for (double& value : row) {
      if (trial % 4 == 1) value = levels[random() % levels.size()];
      if (trial % 4 == 2 && random() % 500 > 0) value = kMasked;
      if (trial % 4 == 3) value = std::round(value);
    }
    if (trial % 4 == 0) std::sort(row.begin(), row.end());
    row[random() % size] = 1;
    std::vector<Request> requests = MixedRequests();
    requests.push_back({1, static_cast<int>(random() % size), 1e-4F});
    ExpectAgreement(row, requests, FloatTypes()[trial % 3], trial % 5 == 0 ? 144 : 12);
  }
}

}  // namespace
}  // namespace phi::test
