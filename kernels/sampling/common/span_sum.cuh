// The inner loop of the GPU samplers: one warp adds up the mass of a stretch of a row.
#pragma once

#include "kernels/sampling/common/token.h"
#include "kernels/sampling/tuning.h"
#include "phi/common/array.h"
#include "phi/primitives/fixed_point_sum.cuh"
#include "phi/primitives/vector_row.cuh"

namespace phi::sampling {

static_assert(kMassOfOne * kps::WarpFixedPointSum::kUnit == 1);

// A tile is 1024 tokens: 32 per lane, in this many vectors.
template <typename Values>
inline constexpr int kTileDepth = 32 / Values::kWidth;

// Calls add(sums, value, its vector's first index, value without the mask) for the values in
// vectors [begin, end), and returns the N totals. The range is a whole number of tiles.
template <int N, kps::Reuse kReuse = kps::Reuse::kLikely, typename Values, typename Add>
__device__ Array<Mass, N> WarpSumVectors(const Values& row, int begin, int end, Add add) {
  constexpr int kDepth = kTileDepth<Values>;
  static_assert(kDepth * Values::kWidth + 1 <= kps::WarpFixedPointSum::kMaxValues);
  Array<Mass, N> totals{};
  end = min(end, row.vector_count());
#pragma unroll 1
  for (int tile = begin; tile < end; tile += kDepth * kps::kWarpSize) {
    kps::WarpFixedPointSum sums[N];
    row.template WarpForEach<kDepth, kReuse>(
        tile, [&](float value, int first, float unmasked) { add(sums, value, first, unmasked); });
#pragma unroll
    for (int i = 0; i < N; ++i) totals[i] += sums[i].Total();
  }
  return totals;
}

// The mass of the tokens in vectors [begin, end) that precede `cut`.
template <typename Values, typename Weights>
__device__ Mass WarpSumBefore(const Values& row, int begin, int end, Weights weights, Token cut) {
  // Often so few precede it that it pays to compute only their weights.
  if (Weights::kAreCostly && end - begin == kTileDepth<Values> * kps::kWarpSize) {
    const auto picks = row.template WarpPick<kTileDepth<Values>>(
        begin, [&](float value) { return value >= cut.value; });
    if (kps::WarpBallot(picks.count() > tuning::kFewInALane) == 0) {
      Mass mass = 0;
      row.ForEach(picks, [&](float value, int index) {
        mass += MassOf(weights(value, Token{value, index}.Precedes(cut)));
      });
      return kps::WarpSum(mass);
    }
  }

  // A tie precedes the cut if its index is lower. Deciding that a vector at a time leaves one
  // comparison per token, and only the ties in the cut's own vector to count separately.
  const int cut_vector = row.VectorOf(cut.index);
  const int cut_first = row.FirstIndex(cut_vector);
  const float next_value = kps::FromOrderKey(kps::OrderKey(cut.value) + 1);
  Mass total = WarpSumVectors<1>(row, begin, end, [&](auto& sums, float value, int first, float) {
    sums[0].Add(weights(value, value >= (first < cut_first ? cut.value : next_value)));
  })[0];
  if (begin <= cut_vector && cut_vector < end) {
    const int index = cut_first + kps::LaneId();
    const bool is_tie = index < cut.index && row.Contains(index) && row[index] == cut.value;
    total += __popc(kps::WarpBallot(is_tie)) * MassOf(weights(cut.value));
  }
  return total;
}

}  // namespace phi::sampling
