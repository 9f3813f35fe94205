#include "tests/kernels/linear/inputs.h"

#include <algorithm>
#include <cmath>

#include "tests/support/tensors.h"

namespace phi::test {
// Drawing millions of values would take most of a test's time, so they repeat. The period is a
// prime, which leaves no two rows alike.
DenseTensor Noise(DataType dtype, const DDim& dims, uint32_t seed, double bound) {
  constexpr int64_t kPeriod = 65521;
  if (product(dims) <= kPeriod) return RandomTensor(dtype, dims, seed, -bound, bound);
  const std::string period = BytesOf(RandomTensor(dtype, {kPeriod}, seed, -bound, bound));
  DenseTensor noise(&DefaultHostAllocator(), {dtype, dims});
  for (size_t done = 0; done < noise.span_bytes(); done += period.size()) {
    std::copy_n(period.data(), std::min(period.size(), noise.span_bytes() - done),
                static_cast<char*>(noise.data()) + done);
  }
  return noise;
}

LinearInputs LinearInputs::On(const DeviceContext& ctx) const {
  LinearInputs copy = *this;
  copy.x = ToDevice(ctx, x);
  copy.weight = ToDevice(ctx, weight);
  if (bias) copy.bias = ToDevice(ctx, *bias);
  if (residual) copy.residual = ToDevice(ctx, *residual);
  return copy;
}

void LinearInputs::Run(const DeviceContext& ctx, DenseTensor* out) const {
  FindOp("linear")(ctx, Tensors(), Attributes(), {out});
}

DenseTensor LinearInputs::ResultOn(const DeviceContext& ctx) const {
  DenseTensor out;
  On(ctx).Run(ctx, &out);
  return ToHost(ctx, out);
}

LinearInputs RandomLinearInputs(DataType dtype, LinearShape shape, const std::string& activation) {
  const auto [tokens, outputs, depth] = shape;
  const int64_t rows = HasGates(activation) ? 2 * outputs : outputs;
  return {Noise(dtype, {tokens, depth}, 1, 2),
          Noise(dtype, {rows, depth}, 2, 3 / std::sqrt(depth + 1)), Noise(dtype, {rows}, 3, 1),
          Noise(dtype, {tokens, outputs}, 4, 2), activation};
}

}  // namespace phi::test
