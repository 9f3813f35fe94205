// What bad lengths, pages, offsets and values do to their own rows, and to no others.
#include <algorithm>
#include <cmath>

#include "tests/kernels/attention/paged_fixture.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

class PagedBadData : public PagedFixture {
 protected:
  static void ExpectNoKeys(const PagedResult& result, int64_t begin, int64_t end) {
    EXPECT_THAT(AsDoubles(result.out.Slice(begin, end)), testing::Each(0));
    EXPECT_THAT(AsDoubles(result.lse.Slice(begin, end)), testing::Each(-INFINITY));
  }

  // Spoils one element of one key of key head 1. Just the rows that see it have to become NaN.
  void ExpectNanWhereSeen(const PagedInputs& good, DenseTensor PagedInputs::* cache, int64_t key,
                          double value) const {
    SCOPED_TRACE(Sprintf("%g in key %d of %s, with q %s", value, key,
                         cache == &PagedInputs::k_cache ? "K" : "V", good.q.dims()));
    PagedInputs in = good;
    in.*cache = ToHost(ctx(), good.*cache);
    const int64_t tokens = in.q.dims()[0], heads = in.q.dims()[1], size = in.q.dims()[2];
    FillElements(&(in.*cache), (in.SlotOf(0, key) * 2 + 1) * size + 5, 1, value);
    const PagedResult before = Attend(good), after = Attend(in);
    const std::vector<double> old_out = AsDoubles(before.out), out = AsDoubles(after.out);
    const std::vector<double> old_lse = AsDoubles(before.lse), lse = AsDoubles(after.lse);
    for (int64_t row = 0; row < tokens * heads; ++row) {
      const int64_t position = in.lengths.data<int32_t>()[0] - tokens + row / heads;
      const bool sees = row % heads >= heads / 2 && key <= position &&
                        (in.window == 0 || key > position - in.window);
      const double* first = &out[row * size];
      if (sees) {
        ASSERT_TRUE(std::all_of(first, first + size, [](double x) { return std::isnan(x); }))
            << "row " << row << " sees it, but starts with " << *first;
      } else {
        ASSERT_TRUE(std::equal(first, first + size, &old_out[row * size]) &&
                    lse[row] == old_lse[row])
            << "row " << row << " does not see it, but changed";
      }
    }
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(PagedBadData, testing::ValuesIn(kAttentionDataTypes));

TEST_P(PagedBadData, ABadLengthLeavesItsSequenceNoKeys) {
  PagedInputs in = Random({{1, 20}, {2, 32}, {3, 32}});
  const PagedResult good = Attend(in);
  for (const int32_t length : {33, -1, INT32_MAX, INT32_MIN}) {
    SCOPED_TRACE(length);
    in.lengths.data<int32_t>()[1] = length;
    const PagedResult result = Attend(in, kCacheIndexFault);
    ExpectNoKeys(result, 1, 3);
    EXPECT_TRUE(result.Bits(0, 1) == good.Bits(0, 1) && result.Bits(3, 6) == good.Bits(3, 6));
  }
}

TEST_P(PagedBadData, APageThatDoesNotExistReadsAsZeros) {
  for (const PagedShape& shape :
       {PagedShape{}, {4, 2, 64, 2}, {4, 2, 64, 128}, {4, 2, 64, 16, true}}) {
    PagedInputs in = Random({{1, 20}, {2, 140}, {3, 32}}, shape);
    const PagedResult good = Attend(in);
    for (const int32_t page :
         {static_cast<int32_t>(in.k_cache.dims()[0]), -1, INT32_MAX, INT32_MIN}) {
      SCOPED_TRACE(page);
      in.tables.data<int32_t>()[in.tables.dims()[1] + 1] = page;
      const PagedResult result = Attend(in, kCacheIndexFault);
      EXPECT_TRUE(IsPagedAttention(result, in));
      EXPECT_TRUE(result.Bits(0, 1) == good.Bits(0, 1) && result.Bits(3, 6) == good.Bits(3, 6));
    }
  }
}

TEST_P(PagedBadData, BadOffsetsLeaveTheirSequencesNoKeys) {
  PagedInputs in = Random({{2, 20}, {2, 9}, {2, 40}});
  const PagedResult good = Attend(in);
  for (const int32_t offset : {1, 7, -1, INT32_MAX, INT32_MIN}) {
    SCOPED_TRACE(offset);
    in.offsets = OffsetsTensor({0, 2, offset, 6});
    const PagedResult result = Attend(in, kSequenceOffsetsFault);
    ExpectNoKeys(result, 2, 6);
    EXPECT_TRUE(result.Bits(0, 2) == good.Bits(0, 2));
  }
}

TEST_P(PagedBadData, AFaultIsFoundLateInALargeBatch) {
  PagedInputs in = Random(std::vector<SequenceSize>(70, {1, 3}), {2, 1, 16, 4});
  in.lengths.data<int32_t>()[69] = 5;
  EXPECT_TRUE(IsPagedAttention(Attend(in, kCacheIndexFault), in));
}

// An engine frees the pages that the window has left behind, and reuses their slots.
TEST_P(PagedBadData, WhatIsBehindTheWindowMayHoldAnything) {
  for (const int64_t page_size : {1, 16, 128}) {
    PagedInputs in = Random({{3, 300}}, {4, 2, 64, page_size});
    in.window = 21;
    constexpr int64_t kFirstSeen = 277;
    const std::string expected = Attend(in).Bits();
    for (int64_t key = 0; key < kFirstSeen; ++key) {
      for (DenseTensor* cache : {&in.k_cache, &in.v_cache})
        FillElements(cache, in.SlotOf(0, key) * 2 * 64, 2 * 64, NAN);
    }
    for (int64_t entry = 0; entry < kFirstSeen / page_size; ++entry)
      in.tables.data<int32_t>()[entry] = entry % 2 == 0 ? INT32_MAX : -1;
    EXPECT_TRUE(Attend(in).Bits() == expected) << page_size;
  }
}

TEST_P(PagedBadData, NanOrAnInfiniteValueSpoilsJustTheRowsThatSeeIt) {
  // A prefill, the same with a window, and a short chunk that is cut across blocks.
  const int32_t tokens = is_gpu() ? 150 : 30, length = is_gpu() ? 1100 : 40;
  PagedInputs windowed = Random({{tokens, tokens}});
  windowed.window = 9;
  for (const auto& [in, key] : {std::pair{Random({{tokens, tokens}}), tokens / 2},
                                {windowed, tokens / 2},
                                {Random({{4, length}}), length - 2},
                                {Random({{4, length}}), 3}}) {
    ExpectNanWhereSeen(in, &PagedInputs::k_cache, key, NAN);
    for (const double value : {NAN, INFINITY, -INFINITY})
      ExpectNanWhereSeen(in, &PagedInputs::v_cache, key, value);
  }
  const PagedInputs e4m3 = Random({{tokens, tokens}}, {4, 2, 64, 16, true});
  for (const auto cache : {&PagedInputs::k_cache, &PagedInputs::v_cache})
    ExpectNanWhereSeen(e4m3, cache, tokens / 2, NAN);
}

// A decode finds zeros where a prefill finds the later values, each with a weight of 0.
TEST_P(PagedBadData, HugeLaterValuesChangeNoEarlierQuery) {
  PagedInputs in = Random({{40, 40}});
  const std::string expected = Attend(in).Bits(0, 20);
  for (int64_t key = 20; key < 40; ++key)
    FillElements(&in.v_cache, in.SlotOf(0, key) * 2 * 64, 2 * 64,
                 dtype() == DataType::FLOAT16 ? 6e4 : 3e38);
  EXPECT_TRUE(Attend(in).Bits(0, 20) == expected);
}

TEST_P(PagedBadData, AnInfiniteScoreSpoilsJustTheRowsThatSeeIt) {
  PagedInputs in = Random({{30, 30}});
  in.q = RandomTensor(dtype(), in.q.dims(), 1, 0.5, 1);
  ExpectNanWhereSeen(in, &PagedInputs::k_cache, 15, INFINITY);
}

TEST_P(PagedBadData, AScoreOfMinusInfinityGivesItsKeyNoWeight) {
  PagedInputs in = Random({{30, 30}});
  in.q = RandomTensor(dtype(), in.q.dims(), 1, 0.5, 1);
  FillElements(&in.k_cache, in.SlotOf(0, 15) * 2 * 64, 2 * 64, -INFINITY);
  const PagedResult result = Attend(in);
  EXPECT_THAT(AsDoubles(result.out), testing::Each(testing::Not(testing::IsNan())));
  FillElements(&in.v_cache, in.SlotOf(0, 15) * 2 * 64, 2 * 64, 1000);
  EXPECT_TRUE(Attend(in).Bits() == result.Bits());
}

TEST_P(PagedBadData, NanInOneQueryChangesNoOther) {
  PagedInputs in = Random({{5, 300}, {1, 9}}, {}, 1);
  const PagedResult good = Attend(in);
  for (const int64_t token : {2, 6}) FillElements(&in.q, token * 4 * 64, 4 * 64, NAN);
  const PagedResult result = Attend(in);
  EXPECT_TRUE(result.Bits(0, 2) == good.Bits(0, 2) && result.Bits(3, 7) == good.Bits(3, 7));
  EXPECT_THAT(AsDoubles(result.out.Slice(2, 3)), testing::Each(testing::IsNan()));
}

TEST_P(PagedBadData, TheLargestValuesDoNotOverflow) {
  const double largest = VisitFloatType(dtype(), [](auto zero) {
    return static_cast<double>(std::numeric_limits<decltype(zero)>::max());
  });
  // On the GPU the decode reaches the longest splits, whose sums are the largest.
  PagedInputs in = Random({{1, is_gpu() ? 37000 : 600}, {70, 300}}, {2, 2, 8});
  in.FillKeys(&in.v_cache,
              [&](int64_t /*key*/, int64_t head) { return head == 0 ? largest : -largest; });
  for (const float scale : {0.0F, 0.3F}) {
    in.scale = scale;
    const PagedResult result = Attend(in);
    EXPECT_TRUE(IsPagedAttention(result, in));
    EXPECT_THAT(AsDoubles(result.out),
                testing::Each(testing::AllOf(testing::Ge(-largest), testing::Le(largest))));
  }
}

}  // namespace
}  // namespace phi::test
