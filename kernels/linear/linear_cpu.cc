#include <algorithm>
#include <vector>

#include "kernels/linear/epilogue_cpu.h"
#include "phi/funcs/gemm/host_dots.h"

namespace phi::linear {
template <typename T>
void Multiply(const CPUContext& /*ctx*/, const Problem<T>& p) {
  constexpr int kTokensAtOnce = 96;
  const int rows = p.weight_rows();
  const int64_t most = std::min(p.tokens, kTokensAtOnce);
  std::vector<float> x(most * p.depth), sums(most * rows);
  for (int64_t first = 0; first < p.tokens; first += most) {
    const int64_t tokens = std::min(most, p.tokens - first);
    for (int64_t i = 0; i < tokens; ++i)
      std::copy_n(p.x + (first + i) * p.x_stride, p.depth, x.data() + i * p.depth);
    funcs::DotRows<T, float>({x.data(), p.depth}, {p.weight, p.weight_stride}, tokens, rows,
                             p.depth, {sums.data(), rows});
    for (int64_t i = 0; i < tokens; ++i) Finish(p, 0, first + i, &sums[i * rows]);
  }
}

template void Multiply(const CPUContext&, const Problem<float>&);
template void Multiply(const CPUContext&, const Problem<float16>&);
template void Multiply(const CPUContext&, const Problem<bfloat16>&);

}  // namespace phi::linear
