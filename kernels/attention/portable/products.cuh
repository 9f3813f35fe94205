// A warp's two products, with mma.sync for 16-bit floats, and with plain multiplies for float32.
#pragma once

#include "phi/primitives/mma.cuh"

namespace phi::attention {

// scores = q[first_row : first_row + 16, :] . transpose(k)
template <int kColumns, typename Q, typename K>
__device__ void Score(kps::Accumulator<kColumns>& scores, const Q& q, int first_row, const K& k) {
  scores = {};
  if constexpr (sizeof(typename Q::Element) == 2) {
#pragma unroll
    for (int part = 0; part < Q::kColumns / 16; ++part)
      kps::WarpMultiplyTransposedAdd(scores, kps::LoadFragment(q, first_row, 16 * part), k, part);
  } else {
    using Four = AlignedVector<float, 4>;
#pragma unroll 4
    for (int column = 0; column < Q::kColumns; column += 4) {
      const auto four = [&](const auto& tile, int row) {
        return *reinterpret_cast<const Four*>(tile.At(row, column));
      };
      const Four queries[] = {four(q, first_row + scores.Row(0)),
                              four(q, first_row + scores.Row(1))};
#pragma unroll
      for (int i = 0; i < scores.kCount; ++i) {
        const Four key = four(k, scores.FirstColumn() + scores.ColumnStep(i));
#pragma unroll
        for (int j = 0; j < 4; ++j)
          scores[i] = fmaf(queries[scores.HalfOf(i)][j], key[j], scores[i]);
      }
    }
  }
}

// sums += weights . v
template <int kHead, int kColumns, typename V>
__device__ void AddValues(kps::Accumulator<kHead>& sums, const kps::Accumulator<kColumns>& weights,
                          const V& v) {
  using T = typename V::Element;
  if constexpr (sizeof(T) == 2) {
#pragma unroll
    for (int part = 0; part < kColumns / 16; ++part)
      kps::WarpMultiplyAdd(sums, kps::ToFragment<T>(weights, part), v, part);
  } else {
#pragma unroll 1
    for (int owner = 0; owner < 4; ++owner) {  // the lane of the quad that has these keys' weights
#pragma unroll
      for (int w = 0; w < weights.kCount; ++w) {
        if (weights.HalfOf(w) != 0) continue;
        const int lane = kps::LaneId() / 4 * 4 + owner;
        const float pair[] = {kps::WarpBroadcast(weights[w], lane),
                              kps::WarpBroadcast(weights[w + 2], lane)};
#pragma unroll
        for (int i = 0; i < sums.kCount; i += 2) {
          const auto values = *reinterpret_cast<const AlignedVector<float, 2>*>(
              v.At(2 * owner + weights.ColumnStep(w), sums.FirstColumn() + sums.ColumnStep(i)));
          sums[i] = fmaf(pair[sums.HalfOf(i)], values[0], sums[i]);
          sums[i + 1] = fmaf(pair[sums.HalfOf(i)], values[1], sums[i + 1]);
        }
      }
    }
  }
}

}  // namespace phi::attention
