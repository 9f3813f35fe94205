#include <algorithm>
#include <vector>

#include "kernels/linear/problem.h"
#include "phi/funcs/gemm/host_dots.h"

namespace phi::linear {
namespace {

// From one token's sums, which has the ups after the gates.
template <typename T>
void Finish(const Outputs<T>& p, int64_t token, float* sums, int rows) {
  for (int row = 0; row < rows && p.bias.data != nullptr; ++row) sums[row] += p.bias.At(0, row);
  WithActivation<T>(p.activation, [&](auto activate, auto is_gate) {
    for (int i = 0; i < p.outputs; ++i)
      sums[i] = activate(sums[i]) * (is_gate ? sums[p.outputs + i] : 1);
  });
  p.out.WithElements([&](auto* out) {
    for (int i = 0; i < p.outputs; ++i) {
      float value = p.alpha * sums[i];
      if (p.residual.data != nullptr) value += p.residual.At(token, i);
      out[token * p.out.stride + i] = static_cast<std::decay_t<decltype(*out)>>(value);
    }
  });
}

}  // namespace

template <typename T>
void Multiply(const CPUContext& /*ctx*/, const Problem<T>& p) {
  constexpr int kTokensAtOnce = 96;
  const int rows = IsGated(p.activation) ? 2 * p.outputs : p.outputs;
  const int64_t most = std::min(p.tokens, kTokensAtOnce);
  std::vector<float> x(most * p.depth), sums(most * rows);
  for (int64_t first = 0; first < p.tokens; first += most) {
    const int64_t tokens = std::min(most, p.tokens - first);
    for (int64_t i = 0; i < tokens; ++i)
      std::copy_n(p.x + (first + i) * p.x_stride, p.depth, x.data() + i * p.depth);
    funcs::DotRows<T, float>({x.data(), p.depth}, {p.weight, p.weight_stride}, tokens, rows,
                             p.depth, {sums.data(), rows});
    for (int64_t i = 0; i < tokens; ++i) Finish(p, first + i, &sums[i * rows], rows);
  }
}

template void Multiply(const CPUContext&, const Problem<float>&);
template void Multiply(const CPUContext&, const Problem<float16>&);
template void Multiply(const CPUContext&, const Problem<bfloat16>&);

}  // namespace phi::linear
