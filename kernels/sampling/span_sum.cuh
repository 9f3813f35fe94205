// The inner loop of the GPU sampler: one warp adds up the mass of a stretch of a row.
#pragma once

#include "kernels/sampling/token.h"
#include "phi/primitives/fixed_point_sum.cuh"
#include "phi/primitives/vector_row.cuh"

namespace phi::sampling {

static_assert(kMassOfOne * kps::WarpFixedPointSum::kUnit == 1);

// A tile is 1024 tokens: 32 per lane, in this many vectors.
template <typename T>
inline constexpr int kTileDepth = 32 / kps::VectorRow<T>::kWidth;

// The mass of the values in vectors [begin, end) that reach floor_for(value, its vector's first
// index). The range is a whole number of tiles, of kTileDepth vectors per lane.
template <typename T, typename FloorFor>
__device__ Mass WarpSumVectors(const kps::VectorRow<T>& row, int begin, int end,
                               FloorFor floor_for) {
  constexpr int kDepth = kTileDepth<T>;
  static_assert(kDepth * kps::VectorRow<T>::kWidth + 1 <= kps::WarpFixedPointSum::kMaxValues);
  Mass total = 0;
  end = min(end, row.vector_count());
#pragma unroll 1
  for (int tile = begin; tile < end; tile += kDepth * kps::kWarpSize) {
    kps::WarpFixedPointSum sum;
    row.template WarpForEach<kDepth>(tile, [&](float value, int first) {
      sum.Add(__saturatef(value * static_cast<float>(value >= floor_for(value, first))));
    });
    total += sum.Total();
  }
  return total;
}

// The mass of the tokens in vectors [begin, end) that precede `cut`, whose value is positive.
template <typename T>
__device__ Mass WarpSumBefore(const kps::VectorRow<T>& row, int begin, int end, Token cut) {
  // A tie precedes the cut if its index is lower. Deciding that a vector at a time leaves one
  // comparison per token, and only the ties in the cut's own vector to count separately.
  const int cut_vector = row.VectorOf(cut.index);
  const int cut_first = row.FirstIndex(cut_vector);
  const float next_value = __uint_as_float(__float_as_uint(cut.value) + 1);
  Mass total = WarpSumVectors(row, begin, end, [&](float /*value*/, int first) {
    return first < cut_first ? cut.value : next_value;
  });
  if (begin <= cut_vector && cut_vector < end) {
    const int index = cut_first + kps::LaneId();
    const bool is_tie = index < cut.index && row.Contains(index) && row[index] == cut.value;
    total += __popc(kps::WarpBallot(is_tie)) * MassOf(cut.value);
  }
  return total;
}

}  // namespace phi::sampling
