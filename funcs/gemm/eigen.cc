#include <Eigen/Core>

#include "phi/funcs/gemm/host_dots.h"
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

template <typename T, typename Real = numeric::Wide<T>>
Matrix<Real> Sums(const MatrixProduct& p, int64_t index) {
  // Up to this many, it costs less to go through y where it lies than to copy it for Eigen.
  constexpr int64_t kFewRows = 8;
  const Matrix<Real> x = Read<T>(p.x, index, p.rows, p.depth);
  if (p.rows > kFewRows && !p.y.is_transposed) return x * Read<T>(p.y, index, p.depth, p.columns);

  const HostRows<const T> y{static_cast<const T*>(p.y.data) + index * p.y.batch_stride,
                            (p.y.is_transposed ? p.depth : p.columns) + p.y.row_padding};
  Matrix<Real> sums = Matrix<Real>::Zero(p.rows, p.columns);
  if (p.y.is_transposed) {
    DotRows<T, Real>({x.data(), p.depth}, y, p.rows, p.columns, p.depth, {sums.data(), p.columns});
    return sums;
  }
  // A few rows of y at a time: that reads the sums less often, and keeps their chains shorter.
  constexpr int64_t kAtOnce = 4;
  for (int64_t k = 0; k < p.depth;) {
    const auto add = [&](auto count) {
      for (int64_t row = 0; row < p.rows; ++row) {
        Real factors[count];
        std::copy_n(&x(row, k), count(), factors);
        Real* __restrict own = &sums(row, 0);
        for (int64_t column = 0; column < p.columns; ++column) {
          Real part = 0;
          for (int64_t i = 0; i < count; ++i)
            part += factors[i] * static_cast<Real>(y[k + i][column]);
          own[column] += part;
        }
      }
      k += count;
    };
    if (k + kAtOnce <= p.depth) {
      add(std::integral_constant<int64_t, kAtOnce>());
    } else {
      add(std::integral_constant<int64_t, 1>());
    }
  }
  return sums;
}

template <typename T>
void MultiplyAs(const MatrixProduct& p) {
  using Real = numeric::Wide<T>;
  T* out = static_cast<T*>(p.out);
  const T* bias = static_cast<const T*>(p.bias);
  for (int64_t index = 0; index < p.batch; ++index, out += p.out_padding) {
    const Matrix<Real> sums = Sums<T>(p, index);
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
