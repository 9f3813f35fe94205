#pragma once

#include "kernels/linear/problem.h"

namespace phi::linear {

// From one token's sums, which has the ups after the gates.
template <typename T>
void Finish(const Outputs<T>& p, int expert, int64_t token, float* sums) {
  for (int row = 0; row < p.weight_rows() && p.bias.data != nullptr; ++row)
    sums[row] += p.bias.At(expert, row);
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

}  // namespace phi::linear
