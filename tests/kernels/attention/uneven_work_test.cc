// Calls whose work has to be shared out with care: few queries on many keys, causal batches of
// several waves, and ragged ones that are far shorter than they say.
#include <cmath>

#include "tests/kernels/attention/fixture.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using UnevenWork = AttentionFixture;
PHI_RUN_ON_EACH_BACKEND_WITH(UnevenWork, testing::ValuesIn(kAttentionDataTypes));

TEST_P(UnevenWork, FewQueriesOnManyKeysMatchTheReference) {
  for (const auto& [queries, heads, keys, size] : {std::array<int64_t, 4>{1, 8, 3001, 128},
                                                   {5, 14, 700, 26},
                                                   {1, 2, 1024, 64},
                                                   {20, 18, 330, 32},
                                                   {33, 2, 4300, 8}}) {
    ExpectRightWithEachMask({dtype(), {2, queries, heads, size}, {2, keys, 2, size}},
                            {2, heads, queries, keys});
  }
}

TEST_P(UnevenWork, FewQueriesHaveTheSameBitsInAnyBatchAndInBothOps) {
  constexpr int32_t kKeys = 1500;
  const AttentionInputs one(dtype(), {1, 2, 4, 64}, {1, kKeys, 1, 64});
  const std::string expected = BytesOf(Attend(one).out);
  const int64_t batch = backend() == Backend::GPU ? 200 : 3;
  const DenseTensor all =
      Attend({Repeated(one.q, batch), Repeated(one.k, batch), Repeated(one.v, batch)}).out;
  EXPECT_TRUE(BytesOf(all) == BytesOf(Repeated(Attend(one).out, batch)));

  // Behind a sequence of many queries.
  const auto end_to_end = [](const DenseTensor& tensor, int64_t times) {
    DenseTensor tokens = Repeated(tensor, times);
    return tokens.Resize({times * tensor.dims()[1], tensor.dims()[2], 64});
  };
  AttentionInputs mixed(end_to_end(one.q, 101), end_to_end(one.k, 2), end_to_end(one.v, 2));
  mixed.q_offsets = {0, 200, 202};
  mixed.k_offsets = {kKeys - 201, kKeys, 2 * kKeys};
  const Result result = Attend(mixed);
  EXPECT_TRUE(IsAttention(result.out, mixed, &result.lse));
  EXPECT_TRUE(BytesOf(result.out.Slice(200, 202)) == expected);
}

TEST_P(UnevenWork, AHiddenKeyChangesNoBitOfOneQuery) {
  constexpr int64_t kKeys = 700, kSize = 64;
  AttentionInputs in(dtype(), {1, 1, 4, kSize}, {1, kKeys, 1, kSize});
  std::vector<double> bias(kKeys);
  std::fill_n(bias.begin() + 100, 450, -INFINITY);
  in.bias = HostTensor(dtype(), {kKeys}, bias);
  const std::string expected = BytesOf(Attend(in).out);
  for (DenseTensor* tensor : {&in.v, &in.k}) {
    std::vector<double> values = AsDoubles(*tensor);
    std::fill_n(values.begin() + 100 * kSize, 450 * kSize, NAN);
    *tensor = HostTensor(dtype(), tensor->dims(), values);
    EXPECT_TRUE(BytesOf(Attend(in).out) == expected);
  }
}

TEST_P(UnevenWork, OneQueryThatSeesNoKeyGivesZerosWhateverItHolds) {
  AttentionInputs in(dtype(), {1, 1, 2, 64}, {1, 100, 1, 64});
  in.q = HostTensor(dtype(), in.q.dims(), std::vector<double>(128, NAN));
  for (const DDim& dims : {DDim{100}, DDim{2, 1, 100}}) {
    in.bias = HostTensor(dtype(), dims, std::vector<double>(product(dims), -INFINITY));
    const Result result = Attend(in);
    EXPECT_THAT(AsDoubles(result.out), testing::Each(0));
    EXPECT_EQ(AsDoubles(result.lse)[0], -INFINITY);
  }
}

TEST_P(UnevenWork, HugeValuesHaveAFiniteMeanUnderAHugeBias) {
  AttentionInputs in(dtype(), {1, 1, 2, 64}, {1, 600, 1, 64});
  const double huge = dtype() == DataType::FLOAT16 ? 0x1p15 : 0x1p127;
  in.v = HostTensor(dtype(), in.v.dims(), std::vector<double>(in.v.numel(), huge));
  for (const double bias : {-1e10, double{std::numeric_limits<float>::lowest()}}) {
    in.bias = HostTensor(DataType::FLOAT32, {600}, std::vector<double>(600, bias));
    EXPECT_TRUE(RoundsFrom(Attend(in).out, std::vector<double>(128, huge), {1e-6 * huge})) << bias;
  }
}

TEST_P(UnevenWork, ACausalBatchOfManyWavesLeavesOutNoQuery) {
  for (const auto& [length, size] : {std::pair<int64_t, int64_t>{300, 32}, {600, 64}, {500, 128}}) {
    AttentionInputs one(dtype(), {1, length, 1, size}, {1, length, 1, size});
    one.causal = true;
    const DenseTensor expected = Attend(one).out;
    for (const int64_t sequences : {101, 451}) {
      const int64_t batch = backend() == Backend::GPU ? sequences : 2;
      AttentionInputs many(Repeated(one.q, batch), Repeated(one.k, batch), Repeated(one.v, batch));
      many.causal = true;
      EXPECT_TRUE(BytesOf(Attend(many).out) == BytesOf(Repeated(expected, batch)))
          << batch << " x " << length;
    }
  }
}

TEST_P(UnevenWork, ALooseLongestLengthChangesNoBit) {
  std::vector<int32_t> offsets = {130};
  for (int32_t i = 0; i < 60; ++i)
    offsets.push_back(offsets.back() + (i % 20 == 7 ? 257 : i * 7 % 11));
  for (const int64_t size : {64, 128}) {
    const DDim dims{offsets.back() + 200, 3, size};
    AttentionInputs in(dtype(), dims, dims);
    in.q_offsets = in.k_offsets = offsets;
    const Result loose = Attend(in, 2000);
    EXPECT_TRUE(IsAttention(loose.out, in, &loose.lse));
    EXPECT_TRUE(BytesOf(loose.out) == BytesOf(Attend(in).out));
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(UnevenWork, BadOffsetsAreContainedWhicheverKernelMeetsThem) {
  AttentionInputs in(dtype(), {600, 2, 64}, {600, 1, 64});
  for (const int window : {0, 9}) {
    in.window = window;
    in.q_offsets = {0, 1, INT32_MAX, 2, -5, 3, 599, 600, 600};
    in.k_offsets = {0, 100, 700, 500, 600, INT32_MIN, 601, 0, 600};
    Attend(in, 600);
    EXPECT_EQ(ctx().TakeDataFaults(), kSequenceOffsetsFault);
  }
}

}  // namespace
}  // namespace phi::test
