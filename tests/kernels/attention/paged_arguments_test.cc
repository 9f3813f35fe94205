#include <cmath>

#include "phi/kernels/paged_attention_kernel.h"
#include "tests/kernels/attention/paged_fixture.h"
#include "tests/support/errors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

constexpr DataType kHalf = DataType::FLOAT16;

class PagedArguments : public OnEachBackend {
 protected:
  // q is [3, 4, 8], the caches [4, 4, 2, 8] and the tables [2, 2].
  static PagedInputs Good(bool is_e4m3 = false) {
    return RandomPagedInputs(kHalf, {{1, 5}, {2, 3}}, {4, 2, 8, 4, is_e4m3});
  }

  void ExpectRefused(const PagedInputs& inputs, const char* rule) const {
    const PagedInputs in = inputs.On(ctx());
    GuardedTensor out(ctx(), {kHalf, {4096}});
    EXPECT_REFUSED(FindOp("paged_attention")(ctx(), in.Tensors(), in.Attributes(), {&out.tensor()}),
                   "paged_attention", rule);
    EXPECT_TRUE(out.IsUntouched());
  }

  template <typename Member>
  void ExpectRefusedWith(Member member, DataType dtype, const DDim& dims, const char* rule,
                         PagedInputs in = Good()) const {
    in.*member = NanTensor(ctx(), dtype, dims);
    ExpectRefused(in, rule);
  }
};
PHI_RUN_ON_EACH_BACKEND(PagedArguments);

TEST_P(PagedArguments, RefusesQueriesAndCachesThatDisagree) {
  ExpectRefusedWith(&PagedInputs::q, kHalf, {3, 32}, "q must have rank 3");
  ExpectRefusedWith(&PagedInputs::q, kHalf, {3, 4, 257}, "head size from 1 to 256");
  ExpectRefusedWith(&PagedInputs::q, kHalf, {3, 0, 8}, "q must have from 1 to 2^20 heads");
  ExpectRefusedWith(&PagedInputs::q, kHalf, {3, 5, 8}, "key heads that divide q's 5");
  ExpectRefusedWith(&PagedInputs::q, kHalf, {3, 4, 16}, "[pages, page size, key heads, 16]");
  const DDim dims = Good().k_cache.dims();
  for (const DataType dtype : {DataType::BFLOAT16, DataType::FLOAT8_E5M2})
    ExpectRefusedWith(&PagedInputs::k_cache, dtype, dims,
                      "k_cache must be float16 or float8_e4m3fn");
  ExpectRefusedWith(&PagedInputs::v_cache, DataType::FLOAT8_E4M3FN, dims,
                    "v_cache must be float16");
  ExpectRefusedWith(&PagedInputs::k_cache, kHalf, {16, 2, 8}, "k_cache must have rank 4");
  ExpectRefusedWith(&PagedInputs::v_cache, kHalf, {5, 4, 2, 8},
                    "v_cache must have k_cache's shape");
  for (const int64_t page_size : {0, 3, 24}) {
    PagedInputs in = Good();
    in.k_cache = in.v_cache = NanTensor(ctx(), kHalf, {4, page_size, 2, 8});
    ExpectRefused(in, "page size that is a power of two");
  }
}

TEST_P(PagedArguments, RefusesListsOfTheWrongDtypeOrLength) {
  ExpectRefusedWith(&PagedInputs::tables, DataType::INT16, {2, 2}, "block_tables must be int32");
  ExpectRefusedWith(&PagedInputs::tables, DataType::INT32, {4}, "block_tables must have rank 2");
  ExpectRefusedWith(&PagedInputs::offsets, DataType::INT16, {3}, "cu_seqlens_q must be int32");
  ExpectRefusedWith(&PagedInputs::offsets, DataType::INT32, {2},
                    "cu_seqlens_q must have shape [3]");
  ExpectRefusedWith(&PagedInputs::lengths, DataType::INT16, {2}, "seq_lens must be int32");
  ExpectRefusedWith(&PagedInputs::lengths, DataType::INT32, {3}, "seq_lens must have shape [2]");
  ExpectRefusedWith(&PagedInputs::sinks, kHalf, {4}, "sinks must be float32");
  ExpectRefusedWith(&PagedInputs::sinks, DataType::FLOAT32, {2}, "sinks must have shape [4]");
}

TEST_P(PagedArguments, RefusesScalesThatDoNotSuitTheCache) {
  for (const auto scale : {&PagedInputs::k_scale, &PagedInputs::v_scale}) {
    ExpectRefusedWith(scale, DataType::FLOAT32, {1}, "_scale must be absent unless the cache is");
    ExpectRefusedWith(scale, kHalf, {1}, "_scale must be float32", Good(true));
    for (const DDim& dims : {DDim{4}, DDim{0}, DDim{2, 1}})
      ExpectRefusedWith(scale, DataType::FLOAT32, dims, "_scale must have shape [1] or [2]",
                        Good(true));
  }
}

TEST_P(PagedArguments, RefusesAttributesOutOfRange) {
  PagedInputs in = Good();
  for (const float scale : {NAN, INFINITY}) {
    in.scale = scale;
    ExpectRefused(in, "scale must be finite");
  }
  in = Good();
  for (const float soft_cap : {-1.0F, NAN, INFINITY, 1e-45F, 2e30F}) {
    in.soft_cap = soft_cap;
    ExpectRefused(in, "soft_cap must be positive");
  }
  in = Good();
  in.window = -1;
  ExpectRefused(in, "window must be a number of keys");
}

TEST_P(PagedArguments, RefusesAnOutputThatOverlapsAnInputOrItself) {
  const PagedInputs in = Good().On(ctx());
  const auto attend_into = [&](DenseTensor out) {
    FindOp("paged_attention")(ctx(), in.Tensors(), in.Attributes(), {&out});
  };
  EXPECT_REFUSED(attend_into(in.q), "out must not overlap q");
  EXPECT_REFUSED(attend_into(ViewInto(in.v_cache, 8, in.q.dims(), in.q.strides())),
                 "out must not overlap v_cache");
  EXPECT_REFUSED(attend_into(ViewInto(NanTensor(ctx(), kHalf, {999}), 0, in.q.dims(), {24, 8, 1})),
                 "out must have rows that do not overlap");
}

TEST_P(PagedArguments, TheKernelLinksAndIsCausalByDefault) {
  const PagedInputs host = Good(), in = host.On(ctx());
  DenseTensor out, lse, by_default;
  WithContext([&](const auto& ctx) {
    PagedAttentionKernel<float16>(ctx, in.q, in.k_cache, in.v_cache, in.tables, in.offsets,
                                  in.lengths, {}, {}, {}, in.scale, true, 0, 0, &out, &lse);
  });
  EXPECT_TRUE(IsPagedAttention({ToHost(ctx(), out), ToHost(ctx(), lse)}, host));
  FindOp("paged_attention")(ctx(), in.Tensors(), {in.scale}, {&by_default});
  EXPECT_EQ(BytesOf(ToHost(ctx(), by_default)), BytesOf(ToHost(ctx(), out)));
}

}  // namespace
}  // namespace phi::test
