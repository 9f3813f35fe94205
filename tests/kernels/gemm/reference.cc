#include "tests/kernels/gemm/reference.h"

#include <algorithm>
#include <cmath>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

class Operand {
 public:
  Operand(const DenseTensor& tensor, bool is_transposed)
      : values_(AsDoubles(tensor)), dims_(tensor.dims()), is_transposed_(is_transposed) {}

  // Counted from the last axis, after the transposition; 1 before the first.
  int64_t Extent(int back) const {
    if (is_transposed_ && back <= 2) back = 3 - back;
    return back > dims_.size() ? 1 : dims_[dims_.size() - back];
  }

  // The matrix that goes with number `index` of a batch that it broadcasts to.
  const double* Matrix(int64_t index, const Operand& other) const {
    int64_t offset = 0, stride = Extent(1) * Extent(2);
    for (int back = 3; back <= DDim::kMaxRank; stride *= Extent(back++)) {
      offset += index % Extent(back) * stride;
      index /= std::max(Extent(back), other.Extent(back));
    }
    return values_.data() + offset;
  }
  int64_t row_stride() const { return is_transposed_ ? 1 : Extent(1); }
  int64_t column_stride() const { return is_transposed_ ? Extent(2) : 1; }

 private:
  std::vector<double> values_;
  DDim dims_;
  bool is_transposed_;
};

struct Product {
  Product(const Operand& x, const Operand& y, DataType dtype, int64_t count)
      : sums(count), slack(count + 1) {
    const int64_t rows = x.Extent(2), depth = x.Extent(1), columns = y.Extent(1);
    const int64_t x_step = x.column_stride(), y_step = y.row_stride();
    // Tensor cores cut their sums short, rather than round them.
    const double error = (8 + std::sqrt(depth)) * WorkingEpsilonOf(dtype);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = i / columns / rows;
      const double* row = x.Matrix(index, y) + i / columns % rows * x.row_stride();
      const double* column = y.Matrix(index, x) + i % columns * y.column_stride();
      for (int64_t k = 0; k < depth; ++k) {
        sums[i] += row[k * x_step] * column[k * y_step];
        slack[i] += error * std::abs(row[k * x_step] * column[k * y_step]);
      }
    }
  }

  std::vector<double> sums;
  std::vector<double> slack;
};

double Activated(const std::string& activation, double x) {
  if (activation == "relu") return std::max(x, 0.0);
  if (activation == "gelu") return x / 2 * (1 + std::erf(x / std::sqrt(2)));
  if (activation.empty()) return x;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

}  // namespace

testing::AssertionResult IsProduct(const DenseTensor& out, const DenseTensor& x,
                                   const DenseTensor& y, bool transpose_x, bool transpose_y) {
  const Product expected({x, transpose_x}, {y, transpose_y}, x.dtype(), out.numel());
  return RoundsFrom(out, expected.sums, expected.slack);
}

testing::AssertionResult IsDenseLayer(const DenseTensor& out, const DenseTensor& input,
                                      const DenseTensor& w, const optional<DenseTensor>& bias,
                                      const std::string& activation) {
  const int64_t columns = w.dims()[1];
  Product expected({input, false}, {w, false}, w.dtype(), input.dims()[0] * columns);
  const std::vector<double> biases = bias ? AsDoubles(*bias) : std::vector<double>(columns);
  for (size_t i = 0; i < expected.sums.size(); ++i) {
    // The sum may be rounded to the dtype before the bias or the activation.
    expected.slack[i] +=
        EpsilonOf(w.dtype()) * (std::abs(expected.sums[i]) + std::abs(biases[i % columns]));
    expected.sums[i] = Activated(activation, expected.sums[i] + biases[i % columns]);
  }
  return RoundsFrom(out, expected.sums, expected.slack);
}

}  // namespace phi::test
