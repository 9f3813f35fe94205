#include "tests/conformance/row.h"
#include "tests/kernels/random/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr int kSeed = 11;

IntArray ShapeOf(Size size) { return vectorize(MatrixOf(size)); }
int DiagonalOf(Size size) { return size == Size::kEmpty ? 0 : 3; }

Example Uniform(DataType dtype, Size size) {
  return {{}, {ShapeOf(size), dtype, -2.5, 7.0, kSeed}};
}

Example UniformRaw(DataType dtype, Size size) {
  return {{}, {ShapeOf(size), dtype, -2.5, 7.0, kSeed, DiagonalOf(size), 5, 9.F}};
}

Example UniformInplace(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1)}, {-2.5F, 7.F, kSeed, DiagonalOf(size), 5, 9.F}};
}

Example Gaussian(DataType dtype, Size size) {
  return {{}, {ShapeOf(size), 1.F, 3.F, kSeed, dtype}};
}

Example GaussianInplace(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1)}, {1.F, 3.F, kSeed}};
}

template <int kDiagonal>
void ExpectUniform(const Example& /*example*/, const std::vector<DenseTensor>& outputs) {
  EXPECT_TRUE(IsUniformFill(outputs[0], {kSeed, 0}, -2.5, 7, {kDiagonal, 6, 9}));
}

void ExpectGaussian(const Example& /*example*/, const std::vector<DenseTensor>& outputs) {
  EXPECT_TRUE(IsGaussianFill(outputs[0], {kSeed, 0}, 1, 3));
}

PHI_CONFORMANCE_ROW(uniform, Uniform, ExpectUniform<0>);
PHI_CONFORMANCE_ROW(uniform_raw, UniformRaw, ExpectUniform<3>);
PHI_CONFORMANCE_ROW(uniform_inplace, UniformInplace, ExpectUniform<3>);
PHI_CONFORMANCE_ROW(gaussian, Gaussian, ExpectGaussian);
PHI_CONFORMANCE_ROW(gaussian_inplace, GaussianInplace, ExpectGaussian);

}  // namespace
}  // namespace phi::test
