#include "tests/conformance/row.h"
#include "tests/kernels/indexing/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;

Example Embedding(DataType dtype, Size size) {
  const int64_t width = MatrixOf(size)[1] & (size == Size::kLarge ? -8 : -1);
  return {{RandomTensor(DataType::INT64, {MatrixOf(size)[0]}, 1, 0, 7),
           RandomTensor(dtype, {7, width}, 2)},
          {int64_t{3}}};
}
void ExpectEmbedding(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsLookup(outputs[0], example.inputs[0], example.inputs[1], 3));
}

Example Transpose(DataType dtype, Size size) {
  return {{RandomTensor(dtype, size == Size::kLarge ? DDim{300, 500} : MatrixOf(size), 1, 0, 100)},
          {std::vector<int>{1, 0}}};
}
void ExpectTranspose(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsTransposition(outputs[0], example.inputs[0], {1, 0}));
}

Example Contiguous(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1, 0, 100)}, {}};
}
void ExpectContiguous(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsTransposition(outputs[0], example.inputs[0], {0, 1}));
}

PHI_CONFORMANCE_ROW(contiguous, TakingViews({Contiguous, ExpectContiguous}, {"input"}));
PHI_CONFORMANCE_ROW(transpose, TakingViews({Transpose, ExpectTranspose}, {"x"}));
PHI_CONFORMANCE_ROW(embedding, TakingViews({Embedding, ExpectEmbedding}, {"ids", "weight"}));

}  // namespace
}  // namespace phi::test
