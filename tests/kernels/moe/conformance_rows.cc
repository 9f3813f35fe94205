#include <gtest/gtest.h>

#include <algorithm>

#include "tests/conformance/row.h"
#include "tests/kernels/moe/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;
constexpr int kExperts = 37;
constexpr int64_t kCapacity = 80;

DenseTensor Ids(DataType dtype, Size size) {
  return IntegerTensor(dtype, MatrixOf(size), RandomIds(product(MatrixOf(size)), kExperts));
}
Integers Input(const Example& example, int i = 0) { return AsIntegers(example.inputs[i]); }

Example Count(DataType dtype, Size size) { return {{Ids(dtype, size)}, {kExperts}}; }
void ExpectCount(const Example& example, const Outputs& outputs) {
  EXPECT_EQ(AsIntegers(outputs[0]), Sorted(Input(example), kExperts).counts);
}

Example Assign(DataType dtype, Size size) {
  const Integers ends = Sorted(AsIntegers(Ids(dtype, size)), kExperts).ends();
  return {{Ids(dtype, size), IntegerTensor(dtype, ends), IntegerTensor(dtype, {ends.back()})}, {}};
}
void ExpectAssign(const Example& example, const Outputs& outputs) {
  EXPECT_EQ(AsIntegers(outputs[0]), Sorted(Input(example), kExperts).kept_slots());
}

Example Prune(DataType dtype, Size size) {
  return {{Ids(dtype, size), RandomTensor(dtype, {kExperts}, 1, -9, 2 * kCapacity)},
          {int64_t{kExperts}, int64_t{1}}};
}
void ExpectPrune(const Example& example, const Outputs& outputs) {
  EXPECT_EQ(AsIntegers(outputs[0]), Sorted(Input(example), Input(example, 1)).survivors);
}

Example Sort(DataType dtype, Size size) { return {{Ids(dtype, size)}, {kExperts, kCapacity}}; }
void ExpectSort(const Example& example, const Outputs& outputs) {
  const Sorted sorted(Input(example), kExperts, kCapacity);
  EXPECT_EQ(AsIntegers(outputs[0]), sorted.counts);
  EXPECT_EQ(AsIntegers(outputs[1]), sorted.offsets);
  EXPECT_EQ(AsIntegers(outputs[2]), sorted.positions);
  EXPECT_EQ(AsIntegers(outputs[3]), sorted.ranks);
}

Example Limit(DataType dtype, Size size) {
  int64_t experts = MatrixOf(size)[0], workers = MatrixOf(size)[1];
  // An expert serves its workers in turn, and the large example is replayed thousands of times.
  if (size == Size::kLarge) std::swap(experts, workers);
  return {
      {RandomTensor(dtype, {workers, experts}, 1, 0, 9), RandomTensor(dtype, {experts}, 2, -3, 40)},
      {static_cast<int>(workers)}};
}
void ExpectLimit(const Example& example, const Outputs& outputs) {
  Integers grants = Input(example);
  const Integers capacity = Input(example, 1);
  const Integers earlier = RunningSums(grants, DataType::INT64, outputs[0].dims(), 0, true, false);
  for (size_t i = 0; i < grants.size(); ++i) {
    grants[i] = std::clamp<int64_t>(capacity[i % capacity.size()] - earlier[i], 0, grants[i]);
  }
  EXPECT_EQ(AsIntegers(outputs[0]), grants);
}

Example Drop(DataType dtype, Size size) {
  const DDim dims = MatrixOf(size);
  return {{RandomTensor(dtype, {dims[0]}, 1, 0, 1), RandomTensor(dtype, dims, 2, 0, 0.5),
           Ids(dtype == DataType::FLOAT32 ? DataType::INT64 : DataType::INT32, size)},
          {}};
}
void ExpectDrop(const Example& example, const Outputs& outputs) {
  const std::vector<double> draws = AsDoubles(example.inputs[0]);
  const std::vector<double> weights = AsDoubles(example.inputs[1]);
  Integers ids = Input(example, 2);
  for (size_t row = 0; row < draws.size(); ++row) {
    const size_t second = row * outputs[0].dims()[1] + 1;
    if (2 * weights[second] < draws[row]) ids[second] = -1;
  }
  EXPECT_EQ(AsIntegers(outputs[0]), ids);
}

PHI_CONFORMANCE_ROW(number_count, Count, ExpectCount);
PHI_CONFORMANCE_ROW(assign_pos, Assign, ExpectAssign);
PHI_CONFORMANCE_ROW(prune_gate_by_capacity, Prune, ExpectPrune);
PHI_CONFORMANCE_ROW(moe_sort, Sort, ExpectSort);
PHI_CONFORMANCE_ROW(limit_by_capacity, Limit, ExpectLimit);
PHI_CONFORMANCE_ROW(random_routing, Drop, ExpectDrop);

}  // namespace
}  // namespace phi::test
