#include <algorithm>

#include "tests/kernels/linear/grouped_inputs.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

class GroupedLinear : public OnEachBackendAndDtype {
 protected:
  // Null stands for plain weights.
  static std::vector<const Scheme*> SchemesToTry() {
    if (dtype() == DataType::FLOAT32) return {nullptr};
    return {nullptr,
            &SchemeNamed("int4_zeros"),
            &SchemeNamed("int8"),
            &SchemeNamed("e4m3_tensor"),
            &SchemeNamed("both_e4m3"),
            &SchemeNamed("both_e4m3_blocks")};
  }

  void ExpectEachExpertsOwnBits(const GroupedInputs& in) const {
    const DenseTensor out = in.ResultOn(ctx());
    EXPECT_TRUE(IsGroupedLinearOf(out, in, out.numel() / 3000 | 1));
    const int32_t* ends = in.offsets.data<int32_t>();
    for (int e = 0; e < std::min<int64_t>(in.all.weight.dims()[0], 9); ++e) {
      const QuantInputs own = in.OfExpert(e);
      const DenseTensor alone =
          own.bits == 0 ? own.LinearInputs::ResultOn(ctx()) : own.ResultOn(ctx());
      EXPECT_TRUE(BytesOf(out.Slice(ends[e], ends[e + 1])) == BytesOf(alone)) << "expert " << e;
    }
    EXPECT_EQ(ctx().TakeDataFaults(), 0);
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(GroupedLinear, testing::Values(DataType::FLOAT32, DataType::FLOAT16,
                                                            DataType::BFLOAT16));

TEST_P(GroupedLinear, AnExpertsRowsHaveTheBitsOfItsOwnProduct) {
  struct Case {
    LinearShape shape;
    int experts;
    int top_k;
  };
  std::vector<Case> cases = {{{1, 24, 256}, 8, 3}, {{20, 9, 77}, 5, 2}, {{40, 8, 32}, 1024, 4}};
  if (backend() == Backend::GPU)
    cases.insert(cases.end(), {{{30, 520, 1152}, 32, 8},
                               {{100, 1000, 640}, 5, 2},
                               {{200, 2048, 384}, 5, 2},
                               {{1500, 2056, 576}, 6, 2}});
  for (const Scheme* scheme : SchemesToTry()) {
    for (const auto& [shape, experts, top_k] : cases) {
      SCOPED_TRACE(Sprintf("%s, T = %d", scheme != nullptr ? scheme->name : "plain", shape.tokens));
      ExpectEachExpertsOwnBits(
          RandomGroupedInputs(scheme, dtype(), shape, experts, top_k, "swiglu"));
      // As for a layer's second product, whose rows are in order already.
      GroupedInputs in_order = RandomGroupedInputs(
          scheme, dtype(), {shape.tokens * top_k, shape.outputs, shape.depth}, experts, 1);
      in_order.positions = {};
      ExpectEachExpertsOwnBits(in_order);
    }
  }
}

// The wide tiles have a main loop for each 32 tokens, and these counts lie at their edges.
TEST_P(GroupedLinear, ATileMayHaveAnyNumberOfRows) {
  if (backend() != Backend::GPU) GTEST_SKIP() << "only the GPU has tiles";
  const std::vector<int> routings[] = {{1, 64, 65, 96, 97, 128, 129, 257, 100},
                                       {128, 129, 160, 161, 193, 224, 225, 257, 3000}};
  for (const std::vector<int>& counts : routings) {
    const int experts = static_cast<int>(counts.size());
    std::vector<int32_t> ids;
    for (int e = 0; e < experts; ++e) ids.insert(ids.end(), counts[e], e);
    GroupedInputs in = RandomGroupedInputs(nullptr, dtype(),
                                           {static_cast<int>(ids.size()), 4224, 512}, experts, 1);
    in.Route(ids);
    ExpectEachExpertsOwnBits(in);
  }
}

TEST_P(GroupedLinear, IdleExpertsAreNotReadAndAnyMayHaveAllTheRows) {
  const std::vector<int32_t> routings[] = {{2, 0, 2, -1}, {3, 3, 3, 3}, {-1, -1, -1, -1}};
  for (const Scheme* scheme : SchemesToTry()) {
    for (const std::vector<int32_t>& ids : routings) {
      GroupedInputs in = RandomGroupedInputs(scheme, dtype(), {2, 20, 128}, 4, 2);
      in.Route(ids);
      for (int e = 0; e < 4; ++e) {
        if (std::count(ids.begin(), ids.end(), e) > 0) continue;
        for (const DenseTensor* tensor :
             {&in.all.weight, &in.all.weight_scale, in.all.zeros.get_ptr()}) {
          if (tensor == nullptr || !tensor->meta().valid()) continue;
          DenseTensor own = tensor->Slice(e, e + 1);
          std::fill_n(static_cast<uint8_t*>(own.data()), own.span_bytes(), 0xff);
        }
      }
      ExpectEachExpertsOwnBits(in);
    }
  }
}

TEST_P(GroupedLinear, BadOffsetsAndPositionsAreDataFaults) {
  for (const std::vector<int32_t>& offsets :
       {std::vector{0, 3, 2, 4}, {0, 1, 2, 5}, {0, -1, 2, 4}, {1, 1, 2, 4}, {0, 1, 2, 4}}) {
    GroupedInputs in = RandomGroupedInputs(nullptr, dtype(), {2, 8, 64}, 3, 2);
    in.offsets = HostTensor({4}, offsets);
    in.positions = HostTensor<int64_t>({4}, {0, 1, offsets == std::vector{0, 1, 2, 4} ? 4 : 2, 3});
    in.ResultOn(ctx());
    EXPECT_EQ(ctx().TakeDataFaults(), kRoutingFault) << JoinWithCommas(offsets);
  }
}

TEST(GroupedLinearArguments, AreRefusedByName) {
  const auto expect_refused = [](const char* message, auto spoil) {
    GroupedInputs in =
        RandomGroupedInputs(&SchemeNamed("int4"), DataType::FLOAT16, {2, 8, 64}, 3, 2);
    spoil(in);
    EXPECT_REFUSED(in.ResultOn(CPUContext()), "grouped_linear", message);
  };
  expect_refused("top_k must be positive", [](auto& in) { in.top_k = 0; });
  expect_refused("positions must have shape [6]", [](auto& in) { in.top_k = 3; });
  expect_refused("top_k must be 1 without positions", [](auto& in) { in.positions = {}; });
  expect_refused("offsets must have shape [4]",
                 [](auto& in) { in.offsets = in.offsets.Slice(0, 3); });
  expect_refused("if bits is 0", [](auto& in) { in.all.bits = 0; });
  expect_refused("weight_scale must be given", [](auto& in) { in.all.weight_scale = {}; });
  expect_refused("an axis for the experts",
                 [](auto& in) { in.all.weight_scale = in.all.weight_scale.Slice(0, 2); });
  expect_refused("bias must have shape [3, 8]",
                 [](auto& in) { in.all.bias = Select(*in.all.bias, 0, 0); });
  EXPECT_REFUSED(
      RandomGroupedInputs(nullptr, DataType::FLOAT16, {1, 1, 1}, 1025, 1).ResultOn(CPUContext()),
      "from 1 to 1024 experts");
}

}  // namespace
}  // namespace phi::test
