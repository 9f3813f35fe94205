#include "tests/conformance/row.h"
#include "tests/kernels/softmax/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;

Example Softmax(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1)}, {}};
}
void ExpectSoftmax(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsSoftmax(outputs[0], example.inputs[0], 1));
}

PHI_CONFORMANCE_ROW(softmax, TakingViews({Softmax, ExpectSoftmax}, {"x"}));

}  // namespace
}  // namespace phi::test
