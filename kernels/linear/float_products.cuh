// float32 uses no tensor cores, but keeps their layout of sums, so that the epilogue is the same.
#pragma once

#include "phi/primitives/mma.cuh"

namespace phi::linear {

// Inputs k to k + 4, in order. `upper` and `lower` have those of the lane's two rows of weights.
template <int kTokens, typename Tile>
__device__ void AddFourProducts(kps::Accumulator<kTokens>& sums, const float* upper,
                                const float* lower, const Tile& tokens, int first_token, int k) {
  using Sums = kps::Accumulator<kTokens>;
  const auto four = [](const float* from) {
    return *reinterpret_cast<const AlignedVector<float, 4>*>(from);
  };
#pragma unroll
  for (int i = 0; i < Sums::kCount; ++i) {
    const auto weights = four(Sums::HalfOf(i) == 0 ? upper : lower);
    const auto inputs = four(tokens.At(first_token + Sums::FirstColumn() + Sums::ColumnStep(i), k));
#pragma unroll
    for (int step = 0; step < 4; ++step) sums[i] = fmaf(weights[step], inputs[step], sums[i]);
  }
}

}  // namespace phi::linear
