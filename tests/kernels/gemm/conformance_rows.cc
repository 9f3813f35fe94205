#include "tests/conformance/row.h"
#include "tests/kernels/gemm/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;

// The large one is deep enough for cuBLASLt to split its sums.
Example Matmul(DataType dtype, Size size) {
  const DDim dims = size == Size::kLarge ? DDim{16, 8192} : MatrixOf(size);
  return {{RandomTensor(dtype, dims, 1, -1, 1), RandomTensor(dtype, {dims[1], 24}, 2, -1, 1)}, {}};
}
void ExpectMatmul(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsProduct(outputs[0], example.inputs[0], example.inputs[1]));
}

Example Dense(DataType dtype, Size size) {
  Example example = Matmul(dtype, size);
  example.inputs.push_back(RandomTensor(dtype, {24}, 3));
  example.attributes = {{"activation_type", "gelu"}};
  return example;
}
void ExpectDense(const Example& example, const Outputs& outputs) {
  const auto& in = example.inputs;
  EXPECT_TRUE(IsDenseLayer(outputs[0], in[0], in[1], in[2], "gelu"));
}

PHI_CONFORMANCE_ROW(matmul,
                    TakingViews({Matmul, ExpectMatmul, {}, false, /*alignment_changes_bits=*/true},
                                {"x", "y"}, /*strides_change_bits=*/true));
PHI_CONFORMANCE_ROW(fc, Dense, ExpectDense, {}, false, /*alignment_changes_bits=*/true);

}  // namespace
}  // namespace phi::test
