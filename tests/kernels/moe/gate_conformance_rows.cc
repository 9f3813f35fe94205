#include <algorithm>

#include "tests/conformance/row.h"
#include "tests/kernels/moe/gate_reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

GateSettings InGroups() { return {6, "sigmoid", true, 7, 3, 2.5F}; }

Example MoeGate(DataType dtype, Size size) {
  const DDim shapes[] = {{0, 14}, {3, 1001}, {300, 56}, {65537, 14}};
  const DDim& dims = shapes[static_cast<int>(size)];
  return {{RandomTensor(dtype, dims, 1), RandomTensor(dtype, {dims[1]}, 2, -1, 1)},
          InGroups().Attributes()};
}

void ExpectMoeGate(const Example& example, const std::vector<DenseTensor>& outputs) {
  EXPECT_TRUE(IsGateOf(outputs[0], outputs[1], example.inputs[0], example.inputs[1], InGroups()));
}

Example MoeCombine(DataType dtype, Size size) {
  const DDim dims = size == Size::kLarge ? DDim{70, 520} : MatrixOf(size), slots = {dims[0], 5};
  return {{RandomTensor(dtype, dims, 1), RandomTensor(DataType::FLOAT32, slots, 2),
           RandomTensor(DataType::INT32, slots, 3, -1.4,
                        std::max(static_cast<double>(dims[0]) - 1, 0.0))},
          {}};
}

void ExpectMoeCombine(const Example& example, const std::vector<DenseTensor>& outputs) {
  EXPECT_TRUE(IsCombinationOf(outputs[0], example.inputs[0], example.inputs[1], example.inputs[2]));
}

PHI_CONFORMANCE_ROW(moe_gate, MoeGate, ExpectMoeGate, {"logits"});
PHI_CONFORMANCE_ROW(moe_combine, MoeCombine, ExpectMoeCombine, {"x"});

}  // namespace
}  // namespace phi::test
