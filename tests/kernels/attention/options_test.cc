// What real models ask of the flash ops beyond plain attention.
#include <cmath>

#include "tests/kernels/attention/fixture.h"

namespace phi::test {
namespace {

class Options : public AttentionFixture {
 protected:
  // Many queries, few queries, and both kinds laid end to end.
  static std::vector<AttentionInputs> EachKindOfCall(int64_t size) {
    AttentionInputs ragged(dtype(), {75, 2, size}, {400, 1, size});
    ragged.q_offsets = {1, 3, 3, 73};
    ragged.k_offsets = {2, 302, 305, 395};
    return {{dtype(), {3, 70, 2, size}, {3, 300, 1, size}},
            {dtype(), {3, 3, 2, size}, {3, 300, 1, size}},
            ragged};
  }

  static int64_t QueriesOf(const AttentionInputs& in) {
    return in.q_offsets.empty() ? in.q.dims()[1] : Longest(in.q_offsets);
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(Options, testing::ValuesIn(kAttentionDataTypes));

TEST_P(Options, AHeadMayHave256Elements) {
  for (const int64_t size : {130, 192, 256}) {
    for (const AttentionInputs& in : EachKindOfCall(size))
      ExpectRightWithEachMask(in, {3, 2, QueriesOf(in), 300});
  }
}

TEST_P(Options, TakesAScaleAWindowAndASoftCap) {
  for (AttentionInputs in : EachKindOfCall(64)) {
    in.scale = 0.75;
    for (const auto& [window, soft_cap] :
         {std::pair{0, 0.0F}, {1, 0.0F}, {100, 0.0F}, {0, 5.0F}, {65, 30.0F}}) {
      in.window = window;
      in.soft_cap = soft_cap;
      ExpectRightWithEachMask(in, {3, 2, QueriesOf(in), 300});
    }
  }
}

TEST_P(Options, AMaskMayBeFloat32AndMayGoWithCausal) {
  for (const int64_t size : {32, 64, 128}) {
    for (AttentionInputs in : EachKindOfCall(size)) {
      for (const DDim& dims : {DDim{3, 1, 1, 300}, DDim{2, QueriesOf(in), 300}}) {
        for (const DataType mask_dtype : {dtype(), DataType::FLOAT32}) {
          // So far from 0 that rounding it to 16 bits would show.
          in.bias = RandomTensor(mask_dtype, dims, 4, 300, 302);
          in.causal = !in.causal || mask_dtype == dtype();
          EXPECT_TRUE(AttendsRight(in));
        }
      }
    }
  }
}

TEST_P(Options, ABoolMaskEqualsABiasOfZerosAndMinusInfinity) {
  for (AttentionInputs in : EachKindOfCall(64)) {
    const int64_t queries = QueriesOf(in);
    for (const DDim& dims :
         {DDim{300}, DDim{3, 1, 1, 300}, DDim{queries, 1}, DDim{3, 2, queries, 300}}) {
      std::vector<double> values = AsDoubles(RandomTensor(DataType::FLOAT32, dims, 4));
      for (double& value : values) value = value > 0 ? 1 : 0;
      in.bias = HostTensor(DataType::BOOL, dims, values);
      const Result result = Attend(in);
      for (double& value : values) value = std::log(value);
      in.bias = HostTensor(dtype(), dims, values);
      EXPECT_TRUE(IsAttention(result.out, in, &result.lse)) << dims;
      EXPECT_TRUE(BytesOf(result.out) == BytesOf(Attend(in).out)) << dims;
    }
  }
}

TEST_P(Options, TheWorkspaceThatItAsksForIsEnough) {
  const auto on_device = [&](DataType type, const DDim& dims) {
    return ToDevice(ctx(), RandomTensor(type, dims, 1, 0, 2));
  };
  const DenseTensor q = on_device(dtype(), {2, 2, 4, 64}), k = on_device(dtype(), {2, 1101, 2, 64});
  const DenseTensor mask = on_device(DataType::BOOL, {2, 1, 2, 1101});
  const std::vector<OpInput> inputs = {q, k, k, std::nullopt, mask};
  const Op op = FindOp("flash_attn");
  const size_t bytes = op.WorkspaceBytes(ctx(), inputs);
  GuardedTensor workspace(ctx(), {DataType::UINT8, {static_cast<int64_t>(bytes)}});
  DenseTensor out, expected;
  WithContext([&](auto own) {
    own.SetWorkspace(workspace.tensor().data(), bytes);
    op(own, inputs, {}, {&out});
  });
  op(ctx(), inputs, {}, {&expected});
  EXPECT_TRUE(BytesOf(ToHost(ctx(), out)) == BytesOf(ToHost(ctx(), expected)));
  EXPECT_TRUE(workspace.GuardsAreIntact());
}

}  // namespace
}  // namespace phi::test
