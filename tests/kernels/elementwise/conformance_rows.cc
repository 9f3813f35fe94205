#include "tests/conformance/row.h"
#include "tests/kernels/elementwise/reference.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;

DenseTensor Input(DataType dtype, Size size) {
  return RandomTensor(dtype, MatrixOf(size), 1, dtype == DataType::UINT8 ? 0 : -9, 9);
}

Example Full(DataType dtype, Size size) {
  return {{}, {IntArray(vectorize(MatrixOf(size))), 3, dtype}};
}
void ExpectFull(const Example& /*example*/, const Outputs& outputs) {
  EXPECT_TRUE(RoundsFrom(outputs[0], std::vector<double>(outputs[0].numel(), 3)));
}

Example Cast(DataType dtype, Size size) { return {{Input(dtype, size)}, {DataType::FLOAT16}}; }
void ExpectCast(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(RoundsFrom(outputs[0], AsDoubles(example.inputs[0])));
}

Example Scale(DataType dtype, Size size) { return {{Input(dtype, size)}, {-3, 5}}; }
void ExpectScale(const Example& example, const Outputs& outputs) {
  std::vector<double> expected = AsDoubles(example.inputs[0]);
  for (double& value : expected) value = -3 * value + 5;
  EXPECT_TRUE(RoundsFrom(outputs[0], expected, {32 * WorkingEpsilonOf(outputs[0].dtype())}));
}

Example WithRow(DataType dtype, Size size) {
  return {{Input(dtype, size), RandomTensor(dtype, {MatrixOf(size)[1]}, 2)}, {}};
}
void ExpectSum(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsSum(outputs[0], example.inputs[0], example.inputs[1]));
}
void ExpectProduct(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsProduct(outputs[0], example.inputs[0], example.inputs[1]));
}

Example Gelu(DataType dtype, Size size) { return {{Input(dtype, size)}, {}}; }
void ExpectGelu(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsGelu(outputs[0], example.inputs[0], false));
}

// The large one's rows are whole vectors until a pointer is shifted.
Example Swiglu(DataType dtype, Size size) {
  const DDim dims = size == Size::kLarge ? DDim{6, 20016} : MatrixOf(size);
  return {{RandomTensor(dtype, dims, 1, -9, 9), RandomTensor(dtype, dims, 2)}, {}};
}
void ExpectSwiglu(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsSwiglu(outputs[0], example.inputs[0], example.inputs[1]));
}

PHI_CONFORMANCE_ROW(full, Full, ExpectFull);
PHI_CONFORMANCE_ROW(cast, TakingViews({Cast, ExpectCast}, {"x"}));
PHI_CONFORMANCE_ROW(scale, TakingViews({Scale, ExpectScale}, {"x"}));
PHI_CONFORMANCE_ROW(add, TakingViews({WithRow, ExpectSum}, {"x", "y"}));
PHI_CONFORMANCE_ROW(multiply, TakingViews({WithRow, ExpectProduct}, {"x", "y"}));
PHI_CONFORMANCE_ROW(gelu, TakingViews({Gelu, ExpectGelu}, {"x"}));
PHI_CONFORMANCE_ROW(swiglu, Swiglu, ExpectSwiglu, {"x", "y"});

}  // namespace
}  // namespace phi::test
