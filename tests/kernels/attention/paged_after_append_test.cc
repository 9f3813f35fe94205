// paged_attention on a cache that rope_cache_append has just written.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/kernels/attention/paged_fixture.h"
#include "tests/support/integers.h"
#include "tests/support/rounding.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

class PagedAfterAppend : public PagedFixture {
 protected:
  void SetUp() override {
    PagedFixture::SetUp();
    const std::vector<std::string> ops = ListOps();
    if (std::count(ops.begin(), ops.end(), "rope_cache_append") == 0)
      GTEST_SKIP() << "this build has no rope_cache_append";
  }

  // Writes k and v from the start of a page, which then is all of one sequence. The caches are on
  // the device.
  PagedResult AppendAndAttend(PagedInputs in, const DenseTensor& k, const DenseTensor& v,
                              int32_t page) const {
    const auto tokens = static_cast<int32_t>(k.dims()[0]);
    in.tables = HostTensor<int32_t>({1, 1}, {page});
    in.offsets = OffsetsTensor({0, tokens});
    in.lengths = OffsetsTensor({tokens});
    in = in.On(ctx());
    Integers places(tokens);
    std::iota(places.begin(), places.end(), page * in.k_cache.dims()[1]);
    const DenseTensor slots = ToDevice(ctx(), IntegerTensor(DataType::INT32, places));
    DenseTensor q;
    FindOp("rope_cache_append")(ctx(),
                                {in.q, ToDevice(ctx(), k), ToDevice(ctx(), v), slots, none, slots,
                                 in.k_cache, in.v_cache, none, none, in.k_scale, in.v_scale},
                                {}, {&q, &in.k_cache, &in.v_cache});
    in.q = q;
    return Attend(in);
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(PagedAfterAppend, testing::ValuesIn(kAttentionDataTypes));

// Only two pages are ever touched, so on the host the rest take neither memory nor time.
TEST_P(PagedAfterAppend, ReachesPagesPastTwoToTheThirtyFirstElement) {
  constexpr int64_t kPage = 16 * 2 * 64;
  const DenseTensor k = RandomTensor(dtype(), {13, 2, 64}, 2),
                    v = RandomTensor(dtype(), {13, 2, 64}, 3);
  const std::string nans(2 * kPage * SizeOf(dtype()), '\xff');
  for (const auto& [stride, last] : {std::pair<int64_t, int32_t>{32768, 65536}, {1 << 20, 2100}}) {
    DenseTensor block;
    ctx().Alloc(&block.Resize({last + 1, stride}), dtype());
    PagedInputs in = Random({{13, 13}});
    in.k_cache = ViewInto(block, 0, {last + 1, 16, 2, 64}, {stride, 128, 64, 1});
    in.v_cache = ViewInto(block, kPage, in.k_cache.dims(), in.k_cache.strides());
    std::vector<std::string> bits;
    for (const int32_t page : {0, last}) {
      for (const int32_t stale : {0, last})
        CopyBytes(ctx(), block.Slice(stale, stale + 1).data(), nans.data(), nans.size());
      const PagedResult result = AppendAndAttend(in, k, v, page);
      EXPECT_THAT(AsDoubles(result.out), testing::Each(testing::Not(testing::IsNan())));
      EXPECT_TRUE(BytesOf(ReadView(ctx(), Select(in.k_cache, 0, page).Slice(0, 13))) == BytesOf(k));
      EXPECT_TRUE(BytesOf(ReadView(ctx(), Select(in.v_cache, 0, page).Slice(0, 13))) == BytesOf(v));
      bits.push_back(result.Bits());
    }
    EXPECT_TRUE(bits[0] == bits[1]) << stride;
  }
}

TEST_P(PagedAfterAppend, AValueComesBackThroughItsScaleOrSaturates) {
  for (const int32_t tokens : {1, 200}) {
    PagedInputs in = Random({{tokens, tokens}}, {1, 1, 64, 256, true});
    FillElements(&in.q, 0, in.q.numel(), 0);
    in.v_scale = HostTensor<float>({1}, {0.5F});
    in.k_cache = NanTensor(ctx(), DataType::FLOAT8_E4M3FN, {1, 256, 1, 64});
    in.v_cache = NanTensor(ctx(), DataType::FLOAT8_E4M3FN, {1, 256, 1, 64});
    const auto pairs_of = [&](double first, double second) {
      std::vector<double> values(tokens * 64, first);
      for (size_t i = 1; i < values.size(); i += 2) values[i] = second;
      return values;
    };
    const DenseTensor v = HostTensor(dtype(), {tokens, 1, 64}, pairs_of(3, 1000));
    EXPECT_TRUE(RoundsFrom(AppendAndAttend(in, v, v, 0).out, pairs_of(3, 224), {1e-3}));
    EXPECT_EQ(AsDoubles(ToHost(ctx(), Select(in.v_cache, 0, 0).Slice(0, tokens))),
              pairs_of(6, 448));
  }
}

}  // namespace
}  // namespace phi::test
