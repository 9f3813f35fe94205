#include <cmath>

#include "phi/kernels/rope_kernel.h"
#include "tests/kernels/rope/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

constexpr DataType kHalf = DataType::FLOAT16, kFloat = DataType::FLOAT32;

class RopeArguments : public OnEachBackend {
 protected:
  // q is [3, 4, 8], and the caches [2, 4, 2, 8].
  static AppendInputs Good() { return RandomAppendInputs(kHalf, {3, 4, 2, 8}); }
  DenseTensor Halves(const DDim& dims) const { return NanTensor(ctx(), kHalf, dims); }

  void ExpectRefused(const AppendInputs& host, const char* rule) const {
    AppendInputs in = host.On(ctx());
    const std::string before = BytesOf(ToHost(ctx(), in.k_cache));
    GuardedTensor q(ctx(), {kHalf, {4096}});
    EXPECT_REFUSED(FindOp("rope_cache_append")(ctx(), in.Tensors(), {in.epsilon},
                                               {&q.tensor(), &in.k_cache, &in.v_cache}),
                   "rope_cache_append", rule);
    EXPECT_TRUE(q.IsUntouched() && BytesOf(ToHost(ctx(), in.k_cache)) == before);
  }

  template <typename Member>
  void ExpectRefusedWith(Member member, DataType dtype, const DDim& dims, const char* rule) const {
    AppendInputs in = Good();
    in.*member = NanTensor(ctx(), dtype, dims);
    ExpectRefused(in, rule);
  }

  void ExpectFusedRefused(ArrayView<OpInput> inputs, ArrayView<OpAttribute> attributes,
                          const char* rule) const {
    const char* op = "fused_rotary_position_embedding";
    GuardedTensor out(ctx(), {kHalf, {4096}});
    EXPECT_REFUSED(FindOp(op)(ctx(), inputs, attributes, {&out.tensor()}), op, rule);
    EXPECT_TRUE(out.IsUntouched());
  }
};
PHI_RUN_ON_EACH_BACKEND(RopeArguments);

TEST_P(RopeArguments, AppendRefusesHeadsThatDoNotFitTheCache) {
  ExpectRefusedWith(&AppendInputs::k, kHalf, {3, 4, 8}, "k must have shape [3, 2, 8]");
  ExpectRefusedWith(&AppendInputs::v, kHalf, {4, 2, 8}, "v must have shape [3, 2, 8]");
  ExpectRefusedWith(&AppendInputs::v, kFloat, {3, 2, 8}, "v must be float16");
  ExpectRefusedWith(&AppendInputs::q, kHalf, {3, 3, 8}, "key heads that divide q's 3");
  ExpectRefusedWith(&AppendInputs::k_cache, kFloat, {2, 4, 2, 8}, "k_cache must be float16 or");
  ExpectRefusedWith(&AppendInputs::k_scale, kFloat, {1}, "k_scale must be absent unless");
  ExpectRefused(RandomAppendInputs(kHalf, {3, 4, 2, 7}), "q must have an even head size");
  ExpectRefused(RandomAppendInputs(kHalf, {3, 4, 2, 258}), "head size from 1 to 256");
  ExpectRefused(RandomAppendInputs(kHalf, {3, 4, 2, 8, 6}), "page size that is a power of two");
}

TEST_P(RopeArguments, AppendRefusesBadIndicesTablesAndNorms) {
  for (const auto indices : {&AppendInputs::positions, &AppendInputs::slots}) {
    ExpectRefusedWith(indices, DataType::INT16, {3}, "s must be int32 or int64");
    ExpectRefusedWith(indices, DataType::INT32, {4}, "s must have one value per row");
  }
  ExpectRefusedWith(&AppendInputs::cos_sin, kHalf, {50, 8}, "cos_sin must be float32");
  ExpectRefusedWith(&AppendInputs::cos_sin, kFloat, {50, 2, 4}, "cos_sin must have rank 2");
  for (const int64_t width : {0, 3, 10})
    ExpectRefusedWith(&AppendInputs::cos_sin, kFloat, {50, width},
                      "even width from 2 to the head size 8");
  for (const auto weight : {&AppendInputs::q_weight, &AppendInputs::k_weight}) {
    ExpectRefusedWith(weight, kFloat, {8}, "_weight must be float16");
    ExpectRefusedWith(weight, kHalf, {2, 8}, "_weight must have shape [8]");
  }
  AppendInputs in = Good();
  for (const float epsilon : {-1e-6F, NAN, INFINITY}) {
    in.epsilon = epsilon;
    ExpectRefused(in, "epsilon must be finite and not negative");
  }
}

TEST_P(RopeArguments, AppendRefusesCachesThatShareMemory) {
  AppendInputs in = Good().On(ctx());
  DenseTensor q, k_cache, v_cache;
  const auto append = [&] {
    FindOp("rope_cache_append")(ctx(), in.Tensors(), {}, {&q, &k_cache, &v_cache});
  };
  in.v_cache = in.k_cache;
  EXPECT_REFUSED(append(), "k_cache_out must not overlap v_cache");
  in.v_cache = ViewInto(Halves({999}), 0, in.k_cache.dims(), {0, 16, 8, 1});
  EXPECT_REFUSED(append(), "v_cache_out must have rows that do not overlap");
}

TEST_P(RopeArguments, FusedRopeRefusesShapesThatDisagree) {
  const DenseTensor q = Halves({2, 3, 4, 8}), table = Halves({3, 8});
  ExpectFusedRefused({Halves({6, 4, 8})}, {}, "q must have rank 4");
  for (const int64_t size : {0, 7})
    ExpectFusedRefused({Halves({2, 3, 4, size})}, {}, "even head size");
  ExpectFusedRefused({q, Halves({2, 4, 4, 8})}, {}, "k must have q's shape [2, 3, 4, 8] but for");
  ExpectFusedRefused({q, none, Halves({2, 3, 4, 16})}, {}, "v must have q's shape");
  ExpectFusedRefused({q, NanTensor(ctx(), kFloat, q.dims())}, {}, "k must be float16");
  ExpectFusedRefused({q, none, none, Halves({3, 4}), table}, {}, "sin must have shape [P, 8] or");
  ExpectFusedRefused({q, none, none, table, Halves({3, 1, 1, 8})}, {},
                     "cos must have shape [P, 8]");
  ExpectFusedRefused({q, none, none, table, Halves({4, 8})}, {}, "cos must have sin's shape");
  ExpectFusedRefused({q, none, none, NanTensor(ctx(), kFloat, {3, 8}), table}, {},
                     "sin must be float16");
  ExpectFusedRefused({q, none, none, Halves({2, 8}), Halves({2, 8})}, {},
                     "a row for each of the 3 tokens");
  ExpectFusedRefused({q, none, none, table, table, NanTensor(ctx(), DataType::INT16, {2, 3})}, {},
                     "position_ids must be int32 or int64");
  ExpectFusedRefused({q, none, none, table, table, NanTensor(ctx(), DataType::INT64, {2, 3})},
                     {{"time_major", true}}, "position_ids must have shape [3, 2]");
}

TEST_P(RopeArguments, FusedRopeRefusesWhatNeedsTheTables) {
  const DenseTensor q = Halves({2, 3, 4, 8}), table = Halves({3, 8});
  ExpectFusedRefused({q, none, none, table}, {}, "cos is absent");
  ExpectFusedRefused({q, none, none, none, table}, {}, "sin is absent");
  ExpectFusedRefused({q}, {false}, "use_neox_rotary_style must be true");
  ExpectFusedRefused({q, none, none, none, none, NanTensor(ctx(), DataType::INT64, {2, 3})}, {},
                     "position_ids must be absent");
  for (const float base : {0.0F, -1.0F, NAN, INFINITY})
    ExpectFusedRefused({q}, {{"rotary_emb_base", base}}, "rotary_emb_base must be positive");
}

TEST_P(RopeArguments, TheKernelsLink) {
  const AppendInputs host = Good();
  AppendInputs in = host.On(ctx());
  const DenseTensor x = RandomTensor(kHalf, {2, 3, 4, 8}, 1);
  DenseTensor rotated;
  WithContext([&](const auto& ctx) {
    RopeCacheAppendKernel<float16>(ctx, in.q, in.k, in.v, in.positions, in.cos_sin, in.slots,
                                   in.k_cache, in.v_cache, {}, {}, {}, {}, 1e-6F, false, &in.q,
                                   &in.k_cache, &in.v_cache);
    fusion::FusedRopeKernel<float16>(ctx, ToDevice(ctx, x), {}, {}, {}, {}, {}, true, false, 10000,
                                     &rotated, nullptr, nullptr);
  });
  EXPECT_TRUE(IsAppended(
      {ToHost(ctx(), in.q), ToHost(ctx(), in.k_cache), ToHost(ctx(), in.v_cache)}, host));
  EXPECT_TRUE(IsRotated(ToHost(ctx(), rotated), x, {}));
}

}  // namespace
}  // namespace phi::test
