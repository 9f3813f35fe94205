#include "tests/conformance/row.h"
#include "tests/kernels/encoder/reference.h"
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

Example Embedding(DataType dtype, Size size) {
  const int64_t width = MatrixOf(size)[1] & (size == Size::kLarge ? -8 : -1);
  return {{RandomTensor(DataType::INT64, {MatrixOf(size)[0]}, 1, 0, 7),
           RandomTensor(dtype, {7, width}, 2)},
          {int64_t{3}}};
}
void ExpectEmbedding(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsLookup(outputs[0], example.inputs[0], example.inputs[1], 3));
}

Example SegmentMean(DataType dtype, Size size) {
  const DDim dims = size == Size::kLarge ? DDim{600, 200} : MatrixOf(size);
  std::vector<int> offsets = {0};
  while (offsets.back() < dims[0]) {
    const int length = size == Size::kLarge ? 150 : 1;
    offsets.push_back(offsets.back() + length);
  }
  return {
      {RandomTensor(dtype, dims, 1), HostTensor({static_cast<int64_t>(offsets.size())}, offsets)},
      {}};
}
void ExpectSegmentMean(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsSegmentMean(outputs[0], example.inputs[0], example.inputs[1]));
}

Example Transpose(DataType dtype, Size size) {
  return {{RandomTensor(dtype, size == Size::kLarge ? DDim{300, 500} : MatrixOf(size), 1, 0, 100)},
          {std::vector<int>{1, 0}}};
}
void ExpectTranspose(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsTransposition(outputs[0], example.inputs[0], {1, 0}));
}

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

PHI_CONFORMANCE_ROW(transpose, Transpose, ExpectTranspose);
PHI_CONFORMANCE_ROW(matmul, Matmul, ExpectMatmul, {}, false, /*alignment_changes_bits=*/true);
PHI_CONFORMANCE_ROW(fc, Dense, ExpectDense, {}, false, /*alignment_changes_bits=*/true);
PHI_CONFORMANCE_ROW(softmax, Softmax, ExpectSoftmax);
PHI_CONFORMANCE_ROW(segment_mean, SegmentMean, ExpectSegmentMean);
PHI_CONFORMANCE_ROW(embedding, Embedding, ExpectEmbedding);

}  // namespace
}  // namespace phi::test
