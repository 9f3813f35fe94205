#include <Eigen/Core>

#include "phi/funcs/matrix_product.h"

namespace phi::funcs {
namespace {

template <typename Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The copy widens 16-bit types, and keeps alignment from changing the order of a sum.
template <typename T>
Matrix<numeric::Wide<T>> Read(const MatrixOperand& operand, int64_t index, int64_t rows,
                              int64_t columns) {
  const T* data = static_cast<const T*>(operand.data) + index * operand.batch_stride;
  const int64_t row_stride = operand.is_transposed ? 1 : columns + operand.row_padding;
  const int64_t column_stride = operand.is_transposed ? rows + operand.row_padding : 1;
  Matrix<numeric::Wide<T>> matrix(rows, columns);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      matrix(row, column) = data[row * row_stride + column * column_stride];
  }
  return matrix;
}

template <typename T>
void MultiplyAs(const MatrixProduct& p) {
  using Real = numeric::Wide<T>;
  T* out = static_cast<T*>(p.out);
  const T* bias = static_cast<const T*>(p.bias);
  for (int64_t index = 0; index < p.batch; ++index) {
    const Matrix<Real> sums =
        Read<T>(p.x, index, p.rows, p.depth) * Read<T>(p.y, index, p.depth, p.columns);
    for (int64_t row = 0; row < p.rows; ++row) {
      for (int64_t column = 0; column < p.columns; ++column, ++out) {
        Real value = p.alpha * sums(row, column);
        if (p.beta != 0) value += p.beta * static_cast<Real>(*out);
        if (bias != nullptr) value += static_cast<Real>(bias[column]);
        *out = static_cast<T>(Activate(p.activation, value));
      }
    }
  }
}

}  // namespace

void Multiply(const CPUContext& /*ctx*/, const MatrixProduct& product) {
  if (product.rows == 0 || product.columns == 0) return;
  VisitFloatType(product.dtype, [&](auto zero) { MultiplyAs<decltype(zero)>(product); });
}

}  // namespace phi::funcs
