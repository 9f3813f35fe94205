#include <cmath>

#include "phi/kernels/attention_kernel.h"
#include "tests/kernels/attention/fixture.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using Multihead = AttentionFixture;
PHI_RUN_ON_EACH_BACKEND_WITH(Multihead, testing::ValuesIn(kAttentionDataTypes));

TEST_P(Multihead, GivesTheWorkedExample) {
  const DenseTensor out =
      RunOp(ctx(), "multihead_matmul",
            {HostTensor(dtype(), {1, 2, 2}, {1, 0, 0, 2}),
             HostTensor(dtype(), {2, 3, 2}, {1, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1}),
             HostTensor(dtype(), {3, 2}, {0, 0, 0, 0, 10, 0}),
             HostTensor(dtype(), {1, 1, 1, 2}, {0, -1})},
            {{"alpha", 0.5F}});
  EXPECT_TRUE(
      RoundsFrom(out, {10.817574, 0.364851, 10.268941, 1.462117}, {2e-6 + 2 * EpsilonOf(dtype())}));
}

TEST_P(Multihead, TakesMoreThan1024TokensAndAnotherWidthThanItsInput) {
  const std::vector<DenseTensor> inputs = ExactProjection(dtype(), 1, 1030, 20);
  const DenseTensor out =
      RunOp(ctx(), "multihead_matmul", inputs, {{"alpha", 0.25F}, {"head_number", 2}});
  EXPECT_EQ(out.dims(), DDim({1, 1030, 20}));
  EXPECT_TRUE(IsAttention(out, Project(inputs, 2, 0.25)));
}

class Arguments : public OnEachBackend {
 protected:
  DenseTensor Halves(const DDim& dims) const {
    return ToDevice(ctx(), RandomTensor(DataType::FLOAT16, dims, 1));
  }

  void ExpectRefused(const char* op, ArrayView<OpInput> inputs, ArrayView<OpAttribute> attributes,
                     const char* rule) const {
    GuardedTensor out(ctx(), {DataType::FLOAT16, {4096}});
    EXPECT_REFUSED(FindOp(op)(ctx(), inputs, attributes, {&out.tensor()}), op, rule);
    EXPECT_TRUE(out.IsUntouched());
  }
};
PHI_RUN_ON_EACH_BACKEND(Arguments);

TEST_P(Arguments, FlashAttnRefusesWhatItCannotDo) {
  const char* op = "flash_attn";
  const DenseTensor q = Halves({2, 3, 4, 8}), k = Halves({2, 5, 2, 8});
  const auto with_keys = [&](const DDim& dims, const char* rule) {
    ExpectRefused(op, {q, Halves(dims), Halves(dims)}, {}, rule);
  };
  with_keys({3, 5, 2, 8}, "k must have q's batch and head size");
  with_keys({2, 5, 2, 16}, "k must have q's batch and head size");
  with_keys({2, 5, 3, 8}, "the heads of k must divide those of q, but they have 3 and 4");
  with_keys({10, 2, 8}, "k must have rank 4");
  ExpectRefused(op, {q, k, q}, {}, "v must have k's shape [2, 5, 2, 8]");
  ExpectRefused(op, {q, k, ToDevice(ctx(), RandomTensor(DataType::FLOAT32, k.dims(), 1))}, {},
                "v must be float16, but is float32");
  const DenseTensor wide = Halves({1, 2, 1, 257});
  ExpectRefused(op, {wide, wide, wide}, {}, "the head size must be from 1 to 256, but is 257");
  for (const DDim& dims : {DDim{2, 5}, DDim{2, 2, 3, 5}, DDim{1, 2, 4, 3, 5}})
    ExpectRefused(op, {q, k, k, std::nullopt, Halves(dims)}, {},
                  "which is [2, 4, 3, 5], but has shape");
  ExpectRefused(op, {q, k, k, std::nullopt, ToDevice(ctx(), RandomTensor(DataType::INT64, {5}, 1))},
                {}, "attn_mask must be float16 or float32 or bool, but is int64");
  ExpectRefused(op, {q, k, k}, {{"scale", NAN}}, "scale must be finite");
  ExpectRefused(op, {q, k, k}, {{"window", -1}}, "window must be a number of keys");
  ExpectRefused(op, {q, k, k}, {{"soft_cap", -1.0F}}, "soft_cap must be positive");
  ExpectRefused(op, {q, k, k}, {{"dropout", 0.1F}}, "dropout must be 0");
  ExpectRefused(op, {q, k, k}, {{"dropout", 2.0F}, {"is_test", true}}, "dropout must be in [0, 1]");
  for (const DataType dtype : {DataType::INT64, DataType::FLOAT16}) {
    ExpectRefused(op, {q, k, k, ToDevice(ctx(), RandomTensor(dtype, {2, 5}, 1))}, {},
                  "a mask goes in attn_mask");
  }
  ExpectRefused(op, {q, k, k}, {{"return_softmax", true}}, "return_softmax must be false");
}

TEST_P(Arguments, FlashAttnUnpaddedRefusesBadOffsetsAndLengths) {
  const char* op = "flash_attn_unpadded";
  const DenseTensor q = Halves({6, 2, 8}), starts = ToDevice(ctx(), OffsetsTensor({0, 2, 6}));
  const int64_t longest = 4;
  ExpectRefused(op, {q, q, q, starts, starts.Slice(0, 2)}, {longest, longest, 1.0F},
                "batch + 1 offsets");
  ExpectRefused(op, {q, q, q, Halves({3}), starts}, {longest, longest, 1.0F},
                "cu_seqlens_q must be int32");
  ExpectRefused(op, {q, q, q, starts, starts}, {longest, -longest, 1.0F},
                "max_seqlen_k must count from 0");
  ExpectRefused(op, {q, q, q, starts, starts}, {longest, longest, NAN}, "scale must be finite");
}

TEST_P(Arguments, MultiheadMatmulRefusesShapesThatDisagree) {
  const char* op = "multihead_matmul";
  const DenseTensor input = Halves({2, 5, 4}), w = Halves({4, 3, 6}), bias = Halves({3, 6});
  ExpectRefused(op, {input, Halves({5, 3, 6}), bias}, {}, "w must have shape [4, 3,");
  ExpectRefused(op, {input, w, Halves({3, 5})}, {}, "bias must have shape [3, 6]");
  ExpectRefused(op, {input, w, bias, Halves({2, 5})}, {}, "bias_qk must broadcast");
  for (const int heads : {0, 4})
    ExpectRefused(op, {input, w, bias}, {{"head_number", heads}},
                  "head_number must divide w's 6 columns");
  ExpectRefused(op, {input, w, bias}, {{"transpose_k", false}}, "must be false, true and false");
  ExpectRefused(op, {input, w, bias}, {{"alpha", 1e6F}}, "alpha must be finite");
}

TEST_P(Arguments, TheKernelLinksAndIgnoresDropoutInATest) {
  const AttentionInputs in(DataType::FLOAT16, {1, 5, 2, 8}, {1, 5, 2, 8});
  DenseTensor out, softmax, lse, seed;
  WithContext([&](const auto& ctx) {
    FlashAttnKernel<float16>(ctx, ToDevice(ctx, in.q), ToDevice(ctx, in.k), ToDevice(ctx, in.v), {},
                             {}, 0.5F, false, false, true, "", &out, &softmax, &lse, &seed);
  });
  lse = ToHost(ctx(), lse);
  EXPECT_EQ(lse.dims(), DDim({1, 2, 128}));
  EXPECT_TRUE(IsAttention(ToHost(ctx(), out), in, &lse));
  EXPECT_FALSE(softmax.initialized() || seed.initialized());
}

TEST_P(Arguments, TheRegisteredKernelAlsoTakesPaddlesParameters) {
  const AttentionInputs in(DataType::FLOAT16, {1, 5, 2, 8}, {1, 5, 2, 8});
  const DenseTensor q = ToDevice(ctx(), in.q), k = ToDevice(ctx(), in.k), v = ToDevice(ctx(), in.v);
  const Kernel& kernel = KernelFactory::Instance().SelectKernel(
      "flash_attn", {backend(), DataLayout::ALL_LAYOUT, DataType::FLOAT16});
  using Input = const DenseTensor&;
  using Optional = const optional<DenseTensor>&;
  using Out = DenseTensor*;
  DenseTensor direct, boxed;
  kernel.GetVariadicKernelFn<void (*)(const DeviceContext&, Input, Input, Input, Optional, Optional,
                                      float, bool, bool, bool, const std::string&, Out, Out, Out,
                                      Out)>()(ctx(), q, k, v, {}, {}, 0, false, false, true, "",
                                              &direct, nullptr, nullptr, nullptr);
  EXPECT_TRUE(IsAttention(ToHost(ctx(), direct), in));

  KernelContext call(&ctx());
  for (const DenseTensor* input : std::vector<const DenseTensor*>{&q, &k, &v, nullptr, nullptr})
    call.EmplaceBackInput(input);
  for (const Attribute& value : std::vector<Attribute>{0.0F, false, false, true, std::string()})
    call.EmplaceBackAttr(value);
  for (const Out output : std::vector<Out>{&boxed, nullptr, nullptr, nullptr})
    call.EmplaceBackOutput(output);
  kernel(&call);
  EXPECT_TRUE(IsAttention(ToHost(ctx(), boxed), in));
  call.EmplaceBackAttr(1.0F);
  EXPECT_REFUSED(kernel(&call), "flash_attn", "8 attributes");
}

TEST_P(Arguments, ScratchGrowsLinearlyWithTheTokens) {
  const auto shape = [](const DDim& dims) {
    return DenseTensor(DenseTensorMeta(DataType::FLOAT16, dims));
  };
  const auto scratch = [&](int64_t length) {
    return FindOp("multihead_matmul")
        .WorkspaceBytes(ctx(), {shape({1, length, 64}), shape({64, 3, 64}), shape({3, 64})});
  };
  EXPECT_EQ(scratch(100000) - scratch(0), sizeof(float16) * 100000 * 3 * 64);
  const DenseTensor q = shape({1, 100000, 1, 64});
  EXPECT_EQ(FindOp("flash_attn").WorkspaceBytes(ctx(), {q, q, q}), 0);
}

}  // namespace
}  // namespace phi::test
