#include <cmath>

#include "tests/kernels/moe/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;
using Tensors = std::vector<DenseTensor>;

class Routing : public OnEachBackendAndDtype {
 protected:
  static DenseTensor Of(const Integers& values) { return IntegerTensor(dtype(), values); }

  // Between guard bands. No input may change.
  std::vector<Integers> RunAll(const char* name, const Tensors& inputs,
                               ArrayView<OpAttribute> attributes = {}) const {
    const Op op = FindOp(name);
    Tensors staged = inputs;
    for (DenseTensor& input : staged) input = ToDevice(ctx(), input);
    std::vector<GuardedTensor> guarded;
    for (const DenseTensorMeta& meta :
         op.InferMeta(std::vector<OpInput>(inputs.begin(), inputs.end()), attributes)) {
      guarded.emplace_back(ctx(), meta);
    }
    std::vector<DenseTensor*> outputs(guarded.size());
    for (size_t i = 0; i < guarded.size(); ++i) outputs[i] = &guarded[i].tensor();
    op(ctx(), std::vector<OpInput>(staged.begin(), staged.end()), attributes, outputs);

    for (size_t i = 0; i < inputs.size(); ++i) {
      EXPECT_TRUE(BytesOf(ToHost(ctx(), staged[i])) == BytesOf(inputs[i])) << name;
    }
    std::vector<Integers> results;
    for (GuardedTensor& output : guarded) {
      EXPECT_TRUE(output.GuardsAreIntact()) << name;
      results.push_back(AsIntegers(ToHost(ctx(), output.tensor())));
    }
    return results;
  }

  Integers Run(const char* name, const Tensors& inputs,
               ArrayView<OpAttribute> attributes = {}) const {
    return RunAll(name, inputs, attributes)[0];
  }

  Integers AssignPos(const Integers& ids, const Integers& ends, int64_t length) const {
    return Run("assign_pos", {Of(ids), Of(ends), Of({length})});
  }

  // moe_sort, and the chain of ops that it stands for, against a stable sort.
  void Check(const Integers& ids, int experts, int64_t capacity) const {
    SCOPED_TRACE(Sprintf("%d ids, %d experts, capacity %d", ids.size(), experts, capacity));
    const int64_t limit = capacity < 0 ? INT32_MAX : capacity;
    const Sorted sorted(ids, experts, limit);
    EXPECT_TRUE(RunAll("moe_sort", {Of(ids)}, {experts, capacity}) ==
                (std::vector{sorted.counts, sorted.offsets, sorted.positions, sorted.ranks}));

    const Integers asked = Run("number_count", {Of(ids)}, {experts});
    const Integers granted =
        Run("limit_by_capacity", {Of(asked), Of(Integers(experts, limit))}, {1});
    const Integers pruned = Run("prune_gate_by_capacity", {Of(ids), Of(granted)});
    const Integers ends = Run("cumsum", {Of(Run("number_count", {Of(pruned)}, {experts}))});
    EXPECT_TRUE(granted == sorted.counts);
    EXPECT_TRUE(pruned == sorted.survivors);
    EXPECT_TRUE(ends == sorted.ends());
    EXPECT_TRUE(AssignPos(pruned, ends, sorted.offsets.back()) == sorted.kept_slots());
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(Routing, testing::Values(DataType::INT32, DataType::INT64));

TEST_P(Routing, TheWorkedExampleAsOneChain) {
  const Integers ids =
      Run("random_routing", {HostTensor<float>({3}, {0.5, 0.5, 0.5}),
                             HostTensor<float>({3, 2}, {1, 0.25, 1, 0.125, 0, 0.375}),
                             IntegerTensor(dtype(), {3, 2}, {2, 0, 2, 1, 0, 2})});
  EXPECT_THAT(ids, ElementsAre(2, 0, 2, -1, 0, 2));
  const Integers asked = Run("number_count", {Of(ids)}, {3});
  EXPECT_THAT(asked, ElementsAre(2, 0, 3));
  const Integers granted = Run("limit_by_capacity", {Of(asked), Of({4, 4, 2})}, {1});
  EXPECT_THAT(granted, ElementsAre(2, 0, 2));
  const Integers pruned =
      Run("prune_gate_by_capacity", {Of(ids), Of(granted)}, {int64_t{3}, int64_t{1}});
  EXPECT_THAT(pruned, ElementsAre(2, 0, 2, -1, 0, -1));
  const Integers ends = Run("cumsum", {Of(Run("number_count", {Of(pruned)}, {3}))});
  EXPECT_THAT(ends, ElementsAre(2, 2, 4));
  EXPECT_THAT(AssignPos(pruned, ends, ends.back()), ElementsAre(1, 4, 0, 2));
  EXPECT_THAT(Run("limit_by_capacity", {Of({3, 1, 4, 1}), Of({5, 9})}, {2}),
              ElementsAre(3, 1, 2, 1));
}

TEST_P(Routing, MatchesAStableSortOnBothSidesOfEachEdge) {
  for (const int experts : {0, 1, 3, 64, 257, 1024, 1025, 20000}) {
    for (const int64_t count : {0, 1, 33, 1024, 1025, 12288, 12289, 70001}) {
      Check(RandomIds(count, experts), experts, -1);
      Check(RandomIds(count, experts, 0.3), experts, count / (experts + 1));
    }
  }
}

TEST_P(Routing, MatchesAStableSortOverManyTiles) {
  Check(RandomIds(4300001, 40, 0.5), 40, 20000);
  for (const int64_t count : {65536, 65537}) Check(RandomIds(count, 256, 0.3), 256, 200);
  Check(RandomIds(16384, 1024), 1024, -1);
  Check(RandomIds(262145, 1000), 1000, -1);
  Check(RandomIds(300001, 1100, 0.5), 1100, 70000);
  Check(RandomIds(1000, 400000), 400000, -1);
}

TEST_P(Routing, TakesEveryIdTheSame) {
  for (const int experts : {1, 3, 257, 20000}) {
    for (const int64_t capacity : {-1, 0, 5000})
      Check(Integers(9001, experts - 1), experts, capacity);
  }
}

TEST_P(Routing, SkipsIdsOutOfRange) {
  const int64_t huge = dtype() == DataType::INT64 ? (int64_t{1} << 32) + 1 : INT32_MIN + 1;
  const Integers ids = {0, -1, 3, 4, huge, 0};
  EXPECT_THAT(Run("number_count", {Of(ids)}, {4}), ElementsAre(2, 0, 0, 1));
  EXPECT_THAT(AssignPos(ids, {2, 2, 2, 3}, 3), ElementsAre(0, 5, 2));
  Check(ids, 2000, -1);
}

TEST_P(Routing, CountsThatDisagreeWithTheIdsStayInBounds) {
  const Integers ids = {1, 0, 1, 1, 0, 2};
  EXPECT_THAT(AssignPos(ids, {3, 5, 6}, 6), ElementsAre(1, 4, -1, 0, 2, 5));
  EXPECT_THAT(AssignPos(ids, {2, 5, 6}, 3), ElementsAre(1, 4, 0));
  EXPECT_THAT(AssignPos(ids, {1, 1, 2}, 4), ElementsAre(1, 5, -1, -1));

  for (const int experts : {50, 2000}) {
    const Integers many = RandomIds(9000, experts);
    Integers ends = RandomIds(experts, 9000);
    ends[1] = dtype() == DataType::INT64 ? INT64_MIN : INT32_MIN;
    ends[2] = dtype() == DataType::INT64 ? INT64_MAX : INT32_MAX;
    const DenseTensor expected =
        RunOp(CPUContext(), "assign_pos", {Of(many), Of(ends), Of({8000})});
    const Integers positions = AssignPos(many, ends, 8000);
    EXPECT_THAT(positions, testing::Each(testing::AllOf(testing::Ge(-1), testing::Lt(9000))));
    EXPECT_TRUE(positions == AsIntegers(expected));
  }
}

TEST_P(Routing, PrunesInPlace) {
  const Integers ids = RandomIds(10000, 8), quotas = {0, -4, 1, 500, 9000, 7, 1100, 30};
  DenseTensor gates = ToDevice(ctx(), Of(ids));
  FindOp("prune_gate_by_capacity")(ctx(), {gates, ToDevice(ctx(), Of(quotas))}, {}, {&gates});
  EXPECT_TRUE(AsIntegers(ToHost(ctx(), gates)) == Sorted(ids, quotas).survivors);
}

TEST_P(Routing, RandomRoutingKeepsAnIdForNan) {
  for (const DataType real :
       {DataType::FLOAT16, DataType::BFLOAT16, DataType::FLOAT32, DataType::FLOAT64}) {
    EXPECT_THAT(
        Run("random_routing", {HostTensor(real, {3}, {NAN, 1, 1}),
                               HostTensor(real, {3, 3}, {0, 0, 0, 0, NAN, 0, 0, 0, 0}),
                               IntegerTensor(dtype(), {3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9})}),
        ElementsAre(1, 2, 3, 4, 5, 6, 7, -1, 9));
  }
}

TEST_P(Routing, RefusesBadArgumentsBeforeWriting) {
  GuardedTensor out(ctx(), {dtype(), {8}});
  const auto call = [&](const char* op, Tensors inputs, ArrayView<OpAttribute> attributes = {}) {
    for (DenseTensor& input : inputs) input = ToDevice(ctx(), input);
    FindOp(op)(ctx(), std::vector<OpInput>(inputs.begin(), inputs.end()), attributes,
               {&out.tensor()});
  };
  const DenseTensor four = Of({0, 1, 0, 1}), two = Of({2, 4});
  EXPECT_REFUSED(call("number_count", {four}, {-1}), "upper_range must not be negative");
  EXPECT_REFUSED(FindOp("moe_sort").InferMeta({four}, {-2}), "num_experts must not be negative");
  EXPECT_REFUSED(call("assign_pos", {four, two, Of({-1})}), "eff_num_len must lie", "is -1");
  EXPECT_REFUSED(call("assign_pos", {four, two, Of({5})}), "eff_num_len must lie", "is 5");
  EXPECT_REFUSED(call("assign_pos", {four, two, two}), "eff_num_len must have one element");
  EXPECT_REFUSED(call("assign_pos", {four, HostTensor<float>({1}, {4}), Of({4})}), "cum_count",
                 "float32");
  EXPECT_REFUSED(call("limit_by_capacity", {four, two}, {3}),
                 "n_worker must be positive and divide");
  EXPECT_REFUSED(call("limit_by_capacity", {four, two}, {0}), "n_worker must be positive");
  EXPECT_REFUSED(call("limit_by_capacity", {four, two}, {1}),
                 "capacity must have one element for each of 4");
  EXPECT_REFUSED(call("prune_gate_by_capacity", {four, two}, {int64_t{2}, int64_t{2}}),
                 "n_expert * n_worker must be the 2");
  EXPECT_REFUSED(call("prune_gate_by_capacity", {four, two}, {int64_t{-2}, int64_t{-1}}),
                 "n_expert must not be negative");
  const DenseTensor draws = RandomTensor(DataType::FLOAT32, {2}, 1);
  const DenseTensor weights = RandomTensor(DataType::FLOAT32, {4, 2}, 1);
  const DenseTensor pairs = IntegerTensor(dtype(), {4, 2}, Integers(8));
  EXPECT_REFUSED(call("random_routing", {draws, weights, four}), "topk_idx must be a matrix");
  EXPECT_REFUSED(call("random_routing", {draws, draws, pairs}), "topk_value must have");
  EXPECT_REFUSED(call("random_routing", {draws, weights, pairs}),
                 "prob must have one value per row");
  EXPECT_REFUSED(call("cumsum", {four}, {Scalar(1)}), "cumsum: axis must lie in [-1, 1)");
  EXPECT_TRUE(out.IsUntouched());
}

TEST_P(Routing, ScratchGrowsNoFasterThanTheIdsAndTheExperts) {
  for (const int64_t count : {100, 1 << 20, 1 << 28}) {
    for (const int experts : {8, 1024, 20000, 1 << 24}) {
      const DenseTensor ids(DenseTensorMeta(dtype(), {count}));
      EXPECT_LE(FindOp("moe_sort").WorkspaceBytes(ctx(), {ids}, {experts}),
                24 * (count + experts) + (3 << 20));
    }
  }
}

TEST(Routing32, RefusesMoreSlotsThanItsIdsCanNumber) {
  const DenseTensor ids(DenseTensorMeta(DataType::INT32, {1 << 30, 2}));
  EXPECT_REFUSED(FindOp("moe_sort").InferMeta({ids}, {8}), "ids must be int64 to have 2147483648");
}

}  // namespace
}  // namespace phi::test
