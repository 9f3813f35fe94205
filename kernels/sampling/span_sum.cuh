// The inner loop of the GPU sampler: one warp adds up the mass of a stretch of a row.
#pragma once

#include "kernels/sampling/token.h"
#include "phi/primitives/vector_row.cuh"

namespace phi::sampling {

// A tile is 1024 tokens: 32 per lane, in this many vectors.
template <typename T>
inline constexpr int kTileDepth = 32 / kps::VectorRow<T>::kWidth;

// Adds up MassOf(q) without the conversion to 64 bits, which has a fraction of the throughput of an
// addition. Adding a power of two, rounding down, leaves 20 bits of q in a float's mantissa.
class WarpMassSum {
 public:
  // Beyond this many per lane, the warp's sums could overflow.
  static constexpr int kMaxValues = 127;

  __device__ void AddIfAtLeast(float q, float floor) {
    const float kept = __saturatef(q * static_cast<float>(q >= floor));
    const float high = __fadd_rz(kept, kHighBase);
    const float low = __fadd_rz(kept, (kHighBase + kLowBase) - high);
    high_ += __float_as_uint(high);
    low_ += __float_as_uint(low);
    ++count_;
  }

  __device__ Mass Total() const {
    const uint32_t high = kps::WarpSum(high_ - count_ * __float_as_uint(kHighBase));
    const uint32_t low = kps::WarpSum(low_ - count_ * __float_as_uint(kLowBase));
    return (Mass{high} << 20) + low;
  }

 private:
  static constexpr float kHighBase = 0x1p3F;   // its last place is 2^-20
  static constexpr float kLowBase = 0x1p-17F;  // and here, 2^-40

  uint32_t high_ = 0;
  uint32_t low_ = 0;
  uint32_t count_ = 0;
};

// The mass of the values in vectors [begin, end) that reach floor_for(value, its vector's first
// index). The range is a whole number of tiles, of kTileDepth vectors per lane.
template <typename T, typename FloorFor>
__device__ Mass WarpSumVectors(const kps::VectorRow<T>& row, int begin, int end,
                               FloorFor floor_for) {
  constexpr int kDepth = kTileDepth<T>;
  static_assert(kDepth * kps::VectorRow<T>::kWidth + 1 <= WarpMassSum::kMaxValues);
  Mass total = 0;
  end = min(end, row.vector_count());
#pragma unroll 1
  for (int tile = begin; tile < end; tile += kDepth * kps::kWarpSize) {
    WarpMassSum sum;
    row.template WarpForEach<kDepth>(
        tile, [&](float value, int first) { sum.AddIfAtLeast(value, floor_for(value, first)); });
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
