#include <cmath>

#include "tests/kernels/moe/gate_reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

class MoeGate : public OnEachBackendAndDtype {
 protected:
  struct Chosen {
    DenseTensor weights, ids;
  };

  Chosen Choose(const DenseTensor& logits, const GateSettings& settings,
                optional<DenseTensor> bias = {}) const {
    if (bias) bias = ToDevice(ctx(), *bias);
    DenseTensor weights, ids;
    FindOp("moe_gate")(ctx(), {ToDevice(ctx(), logits), bias}, settings.Attributes(),
                       {&weights, &ids});
    return {ToHost(ctx(), weights), ToHost(ctx(), ids)};
  }
  static DenseTensor Row(const std::vector<double>& logits) {
    return HostTensor(dtype(), {1, static_cast<int64_t>(logits.size())}, logits);
  }
  static void Expect(const Chosen& chosen, int first, int second, double first_weight,
                     double second_weight) {
    EXPECT_THAT(AsDoubles(chosen.ids), ElementsAre(first, second));
    EXPECT_THAT(AsDoubles(chosen.weights),
                ElementsAre(DoubleNear(first_weight, 1e-6), DoubleNear(second_weight, 1e-6)));
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(MoeGate, testing::Values(DataType::FLOAT32, DataType::FLOAT16,
                                                      DataType::BFLOAT16));

TEST_P(MoeGate, FollowsEachModelsRule) {
  const std::pair<int64_t, GateSettings> gates[] = {{1, {1}},
                                                    {8, {2}},
                                                    {32, {32}},
                                                    {33, {8, "softmax", false}},
                                                    {128, {8, "softmax", false, 1, 1, 0.22F}},
                                                    {160, {6, "softmax", false, 8, 3, 16}},
                                                    {256, {8, "sigmoid", true, 8, 4, 2.5F}},
                                                    {384, {8, "sigmoid"}},
                                                    {1024, {32, "sigmoid", false, 32, 1}}};
  for (const auto& [experts, settings] : gates) {
    const DenseTensor logits = RandomTensor(dtype(), {50, experts}, 1);
    for (const optional<DenseTensor>& bias :
         {optional<DenseTensor>(),
          optional<DenseTensor>(RandomTensor(DataType::FLOAT32, {experts}, 2, -0.3, 0.1))}) {
      const Chosen all = Choose(logits, settings, bias),
                   one = Choose(logits.Slice(7, 8), settings, bias);
      EXPECT_TRUE(IsGateOf(all.weights, all.ids, logits, bias, settings)) << "E = " << experts;
      EXPECT_EQ(BytesOf(one.weights), BytesOf(all.weights.Slice(7, 8)));
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(MoeGate, WeighsByTheChosenOrByAll) {
  Expect(Choose(Row({0, 1, -1, 2}), {2}), 3, 1, 0.731059, 0.268941);
  Expect(Choose(Row({0, 1, -1, 2}), {2, "softmax", false}), 3, 1, 0.643914, 0.236883);
}

TEST_P(MoeGate, TiesGoToTheLowestId) {
  Expect(Choose(Row(std::vector<double>(8, 3)), {2}), 0, 1, 0.5, 0.5);
  Expect(Choose(Row(std::vector<double>(200, 3)), {2, "sigmoid", true, 4, 1}), 0, 1, 0.5, 0.5);
}

TEST_P(MoeGate, LogitsDecideWhereTheirScoresAreEqual) {
  Expect(Choose(Row({-INFINITY, -300, 0, -200}), {2}), 2, 3, 1, 0);
  Expect(Choose(Row({30, 40, INFINITY}), {2, "sigmoid"}), 2, 1, 0.5, 0.5);
}

// Masking with 0 would let them beat these negative scores.
TEST_P(MoeGate, ExpertsOfADroppedGroupAreNeverChosen) {
  Expect(Choose(Row({0, 1, -1, 2}), {2, "sigmoid", true, 2, 1},
                HostTensor(dtype(), {4}, {-1, -1, -2, -2.5})),
         1, 0, 0.593845, 0.406155);
}

TEST_P(MoeGate, VanishingScoresGiveWeightsOfZero) {
  Expect(Choose(Row(std::vector<double>(8, -200)), {2, "sigmoid"}), 0, 1, 0, 0);
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(MoeGate, ARowWithoutScoresGetsNoExpertAndSpoilsNoOther) {
  for (const auto& [bad, scoring] :
       {std::pair<double, const char*>{NAN, "softmax"}, {NAN, "sigmoid"}, {INFINITY, "softmax"}}) {
    std::vector<double> logits(16);
    logits[5] = bad;
    const Chosen chosen = Choose(HostTensor(dtype(), {2, 8}, logits), {2, scoring});
    EXPECT_THAT(AsDoubles(chosen.ids), ElementsAre(-1, -1, 0, 1));
    EXPECT_THAT(AsDoubles(chosen.weights), ElementsAre(0, 0, 0.5, 0.5));
    EXPECT_EQ(ctx().TakeDataFaults(), kRoutingFault);
  }
}

TEST_P(MoeGate, RefusesWhatItCannotChoose) {
  const DenseTensor row = Row(std::vector<double>(64));
  EXPECT_REFUSED(Choose(Row(std::vector<double>(1025)), {2}), "at most 1024 experts");
  EXPECT_REFUSED(Choose(row, {0}), "top_k must");
  EXPECT_REFUSED(Choose(row, {33}), "top_k must be from 1 to 32");
  EXPECT_REFUSED(Choose(row, {9, "sigmoid", true, 8, 1}), "the 8 experts to choose from");
  EXPECT_REFUSED(Choose(row, {2, "relu"}), "scoring must");
  EXPECT_REFUSED(Choose(row, {2, "sigmoid", true, 3, 1}), "groups must");
  EXPECT_REFUSED(Choose(row, {2, "sigmoid", true, 2, 3}), "top_groups must");
  EXPECT_REFUSED(Choose(row, {2}, RandomTensor(dtype(), {8}, 1)), "bias must have shape [64]");
}

}  // namespace
}  // namespace phi::test
