#include "tests/kernels/linear/reference.h"

#include <cmath>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr double kEpsilon = 0x1p-23;

// An exact value, and how far from it arithmetic in float32 may be.
struct Bounded {
  double value;
  double slack;
};

Bounded operator+(Bounded a, double b) {
  return {a.value + b, a.slack + kEpsilon * std::abs(a.value + b)};
}

Bounded operator*(Bounded a, Bounded b) {
  const double value = a.value * b.value;
  return {value, a.slack * (std::abs(b.value) + b.slack) + b.slack * std::abs(a.value) +
                     kEpsilon * std::abs(value)};
}

Bounded Dot(const double* x, const std::vector<double>& weights, double short_sum_error) {
  double sum = 0, magnitude = 0;
  for (size_t k = 0; k < weights.size(); ++k) {
    sum += x[k] * weights[k];
    magnitude += std::abs(x[k] * weights[k]);
  }
  // Tensor cores cut their sums short, rather than round them.
  return {sum, ((8 + std::sqrt(weights.size())) * kEpsilon + short_sum_error) * magnitude};
}

// The share of x that a smooth activation lets through.
double ShareOf(const std::string& activation, double x) {
  if (activation == "silu" || activation == "swiglu") return 1 / (1 + std::exp(-x));
  if (activation == "gelu") return std::erfc(-x / std::sqrt(2)) / 2;
  return (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

Bounded Activated(const std::string& activation, Bounded x) {
  if (activation.empty() || activation == "none") return x;
  if (activation == "relu") return {x.value < 0 ? 0 : x.value, x.slack};
  constexpr double kSteepestSlope = 1.13;
  return {x.value * ShareOf(activation, x.value),
          kSteepestSlope * x.slack + 8 * kEpsilon * std::abs(x.value)};
}

std::vector<double> ValuesOrZeros(const optional<DenseTensor>& tensor, int64_t count) {
  return tensor ? AsDoubles(*tensor) : std::vector<double>(count);
}

}  // namespace

testing::AssertionResult IsLinearOf(const DenseTensor& out, const LinearInputs& in,
                                    int64_t output_step, double short_sum_error) {
  const bool is_gated = HasGates(in.activation);
  const int64_t rows = in.weight.dims()[0], depth = in.weight.dims()[1];
  const int64_t outputs = is_gated ? rows / 2 : rows;
  DDim dims = in.x.dims();
  dims[dims.size() - 1] = outputs;
  if (out.dims() != dims || out.dtype() != in.OutDtype()) {
    return testing::AssertionFailure() << Sprintf("out is %s %s, but should be %s %s", out.dtype(),
                                                  out.dims(), in.OutDtype(), dims);
  }

  const std::vector<double> x = AsDoubles(in.x), results = AsDoubles(out);
  const std::vector<double> bias = ValuesOrZeros(in.bias, rows);
  const std::vector<double> residual = ValuesOrZeros(in.residual, out.numel());
  const auto weights_of = [&](int64_t row) { return AsDoubles(in.weight.Slice(row, row + 1)); };
  for (int64_t output = outputs - 1; output >= 0; output -= output_step) {
    const int64_t up = is_gated ? outputs + output : output;
    const std::vector<double> weights = weights_of(output), up_weights = weights_of(up);
    std::vector<double> column, expected, slack;
    for (int64_t token = 0; token < out.numel() / outputs; ++token) {
      const double* row = x.data() + token * depth;
      Bounded y = Activated(in.activation, Dot(row, weights, short_sum_error) + bias[output]);
      if (is_gated) y = y * (Dot(row, up_weights, short_sum_error) + bias[up]);
      y = y * Bounded{in.alpha, 0} + residual[token * outputs + output];
      column.push_back(results[token * outputs + output]);
      expected.push_back(y.value);
      slack.push_back(y.slack);
    }
    testing::AssertionResult result =
        RoundsFrom(HostTensor(out.dtype(), {out.numel() / outputs}, column), expected, slack);
    if (!result) return result << ", in column " << output << " of " << dims;
  }
  return testing::AssertionSuccess();
}

}  // namespace phi::test
