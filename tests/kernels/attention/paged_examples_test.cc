// Inputs whose results can be worked out by hand. Each is a way in which such kernels go wrong.
#include <cmath>

#include "tests/kernels/attention/paged_fixture.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

class PagedExamples : public PagedFixture {
 protected:
  // q is 0 and key j's value is j, so a query gives the mean of the positions that it sees.
  static PagedInputs Ramp(const std::vector<SequenceSize>& sequences, const PagedShape& shape = {},
                          int64_t spare_tokens = 0) {
    PagedInputs in = Random(sequences, shape, spare_tokens);
    FillElements(&in.q, 0, in.q.numel(), 0);
    in.FillKeys(&in.v_cache, [](int64_t key, int64_t /*head*/) { return key; });
    return in;
  }

  static PagedInputs Ones(const std::vector<SequenceSize>& sequences) {
    PagedInputs in = Ramp(sequences, {2, 1, 16});
    in.FillKeys(&in.v_cache, [](int64_t /*key*/, int64_t /*head*/) { return 1; });
    return in;
  }

  // The tensor is equal runs of these values, each to within a part of itself.
  static testing::AssertionResult IsRunsOf(const DenseTensor& actual,
                                           const std::vector<double>& values, double part = 4e-6) {
    std::vector<double> expected, slack;
    for (const double value : values) {
      expected.insert(expected.end(), actual.numel() / values.size(), value);
      slack.resize(expected.size(), part * std::abs(value));
    }
    return RoundsFrom(actual, expected, slack);
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(PagedExamples, testing::ValuesIn(kAttentionDataTypes));

TEST_P(PagedExamples, ASequenceMayEndOnEitherSideOfAPagesEdge) {
  const PagedInputs in = Ramp({{1, 15}, {1, 16}, {1, 17}, {1, 32}, {1, 33}});
  EXPECT_TRUE(IsRunsOf(Attend(in).out, {7, 7.5, 8, 15.5, 16}));
}

TEST_P(PagedExamples, ATileReadsNoTableEntryPastTheLastPage) {
  const PagedInputs alone = Ramp({{1, 257}}, {4, 2, 64, 64});
  ASSERT_EQ(alone.tables.dims(), DDim({1, 5}));
  EXPECT_TRUE(IsRunsOf(Attend(alone).out, {128}));
  // The longer sequence widens the table, so wild entries follow the shorter one's five.
  for (const int64_t page_size : {1, 16, 64}) {
    const PagedResult result = Attend(Ramp({{1, 257}, {0, 512}}, {4, 2, 64, page_size}));
    EXPECT_TRUE(IsRunsOf(result.out, {128})) << page_size;
  }
}

TEST_P(PagedExamples, NanInUnusedSlotsHasNoEffect) {
  for (const int64_t page_size : {1, 4, 16, 64, 256}) {
    for (const bool is_e4m3 : {false, true}) {
      const PagedInputs in = Ramp({{1, 3}}, {4, 2, 64, page_size, is_e4m3});
      EXPECT_TRUE(IsRunsOf(Attend(in).out, {1})) << page_size << " " << is_e4m3;
    }
  }
}

TEST_P(PagedExamples, ThePaddingOfAGraphGivesZeros) {
  const PagedResult result = Attend(Ramp({{1, 5}, {1, 0}, {0, 0}}, {}, 2));
  EXPECT_TRUE(IsRunsOf(result.out, {2, 0, 0, 0}));
  EXPECT_TRUE(IsRunsOf(result.lse, {std::log(5), -INFINITY, -INFINITY, -INFINITY}));
}

TEST_P(PagedExamples, AnyRatioOfHeadsFindsItsKeyHead) {
  for (const auto& [heads, key_heads] : {std::pair{9, 3}, {15, 3}, {24, 4}, {28, 4}, {64, 4}}) {
    for (const int32_t queries : {1, 19}) {
      PagedInputs in = Ramp({{queries, 21}}, {heads, key_heads});
      in.FillKeys(&in.v_cache, [](int64_t /*key*/, int64_t head) { return head; });
      std::vector<double> expected(queries * heads);
      for (int row = 0; row < queries * heads; ++row) {
        const int key_head = row % heads / (heads / key_heads);
        expected[row] = key_head;
      }
      EXPECT_TRUE(IsRunsOf(Attend(in).out, expected));
    }
  }
}

TEST_P(PagedExamples, ALaterChunkLinesUpWithTheLastKey) {
  EXPECT_TRUE(IsRunsOf(Attend(Ramp({{2, 5}})).out, {1.5, 2}));
}

TEST_P(PagedExamples, AWindowCountsTheQuerysOwnKey) {
  PagedInputs in = Ramp({{1, 10}});
  for (const auto& [window, mean] :
       {std::pair{1, 9.0}, {4, 7.5}, {9, 5.0}, {10, 4.5}, {11, 4.5}, {INT32_MAX, 4.5}}) {
    in.window = window;
    EXPECT_TRUE(IsRunsOf(Attend(in).out, {mean})) << window;
  }
}

TEST_P(PagedExamples, SplitsThatAWindowEmptiesChangeNothing) {
  PagedInputs in = Ones({{1, 1}, {1, 20000}});
  in.window = 4;
  const PagedResult result = Attend(in);
  EXPECT_TRUE(IsRunsOf(result.out, {1, 1}));
  EXPECT_TRUE(RoundsFrom(result.lse, {0, 0, 1.386294, 1.386294}, {1e-5}));
}

TEST_P(PagedExamples, ASinkCountsOnce) {
  constexpr double kSink = 6.907755;  // ln 1000
  // Alone, the decode is cut across blocks. The prefill's last query is not.
  for (const int32_t queries : {1, 1000}) {
    PagedInputs in = Ones({{queries, 1000}, {1, 0}});
    in.sinks = HostTensor(DataType::FLOAT32, {2}, {kSink, kSink});
    const PagedResult result = Attend(in);
    EXPECT_TRUE(IsRunsOf(result.out.Slice(queries - 1, queries + 1), {0.5, 0},
                         1e-5 + EpsilonOf(dtype()) / 2));
    EXPECT_TRUE(IsRunsOf(result.lse.Slice(queries - 1, queries + 1), {7.600902, kSink}));
  }
}

TEST_P(PagedExamples, DecodeAndPrefillBothApplyTheScalesOfE4m3) {
  for (const int32_t tokens : {1, 200}) {
    PagedInputs in = Random({{tokens, tokens}}, {2, 2, 64, 16, true});
    FillElements(&in.q, 0, in.q.numel(), 1);
    in.FillKeys(&in.k_cache, [](int64_t /*key*/, int64_t /*head*/) { return 2; });
    in.FillKeys(&in.v_cache, [](int64_t /*key*/, int64_t head) { return head == 0 ? 6 : 448; });
    in.k_scale = HostTensor<float>({1}, {0.25F});
    in.v_scale = HostTensor<float>({1}, {0.5F});
    std::vector<double> out, lse;
    for (int32_t token = 0; token < tokens; ++token) {
      out.insert(out.end(), {3, 224});
      lse.push_back(64 * 2 * 0.25 / 8 + std::log(token + 1));
    }
    const PagedResult result = Attend(in);
    EXPECT_TRUE(IsRunsOf(result.out, out, 1e-5 + EpsilonOf(dtype()) / 2));
    EXPECT_TRUE(IsRunsOf(result.lse, lse));
  }
}

}  // namespace
}  // namespace phi::test
