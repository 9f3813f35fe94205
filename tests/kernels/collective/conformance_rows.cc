// The other rank is a TwinComm's.
#include "tests/conformance/row.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Tensors = std::vector<DenseTensor>;

DenseTensor Input(DataType dtype, const DDim& dims) {
  return RandomTensor(dtype, dims, 1, 0, dtype == DataType::BOOL ? 1 : 99);
}

Example AllReduce(DataType dtype, Size size) {
  return {{Input(dtype, size == Size::kLarge ? DDim{6, 20016} : MatrixOf(size))},
          {int{dtype == DataType::BOOL ? kRedAll : kRedSum}}};
}
void ExpectAllReduce(const Example& example, const Tensors& out) {
  std::vector<double> expected = AsDoubles(example.inputs[0]);
  for (double& value : expected) value *= out[0].dtype() == DataType::BOOL ? 1 : 2;
  EXPECT_TRUE(RoundsFrom(out[0], expected));
}

Example AllGather(DataType dtype, Size size) { return {{Input(dtype, MatrixOf(size))}, {2}}; }
void ExpectAllGather(const Example& example, const Tensors& out) {
  EXPECT_TRUE(BytesOf(out[0]) == BytesOf(example.inputs[0]) + BytesOf(example.inputs[0]));
}

Example AllToAll(DataType dtype, Size size) {
  return {{Input(dtype, {2 * MatrixOf(size)[0], MatrixOf(size)[1]})}, {}};
}
void ExpectAllToAll(const Example& example, const Tensors& out) {
  const std::string both = BytesOf(example.inputs[0]), second = both.substr(both.size() / 2);
  EXPECT_TRUE(BytesOf(out[0]) == second + second);
}

PHI_CONFORMANCE_ROW(all_reduce, AllReduce, ExpectAllReduce);
PHI_CONFORMANCE_ROW(all_gather, AllGather, ExpectAllGather);
PHI_CONFORMANCE_ROW(all_to_all, AllToAll, ExpectAllToAll);

}  // namespace
}  // namespace phi::test
