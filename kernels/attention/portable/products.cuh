// A warp's two products, with mma.sync for 16-bit floats, and with plain multiplies for float32.
// Its rows are one or more strips of 16, which share each load of K and V.
#pragma once

#include "kernels/attention/common/quad.cuh"
#include "phi/primitives/mma.cuh"

namespace phi::attention {

// scores = q[first_row :, :] . transpose(k)
template <int kColumns, int kStrips, typename Q, typename K>
__device__ void Score(kps::Accumulator<kColumns> (&strips)[kStrips], const Q& q, int first_row,
                      const K& k) {
  using T = typename Q::Element;
  for (auto& scores : strips) scores = {};
  if constexpr (sizeof(T) == 2) {
#pragma unroll
    for (int part = 0; part < Q::kColumns / 16; ++part) {
      kps::Fragment queries[kStrips];
#pragma unroll
      for (int i = 0; i < kStrips; ++i)
        queries[i] = kps::LoadFragment(q, first_row + i * kWarpQueries, 16 * part);
#pragma unroll
      for (int key = 0; key < kColumns; key += 16) {
        const kps::Fragment keys = kps::LoadFragment(k, key, 16 * part);
#pragma unroll
        for (int i = 0; i < 2 * kStrips; ++i)
          kps::details::Mma16x8<T>(&strips[i / 2][key / 2 + i % 2 * 4], queries[i / 2], keys[i % 2],
                                   keys[i % 2 + 2]);
      }
    }
  } else {
    static_assert(kStrips == 1);
    auto& scores = strips[0];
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

// sums_of(strip) += weights . v, where weights_of(strip, part) gives those of 16 keys.
template <int kStrips, typename SumsOf, typename WeightsOf, typename V>
__device__ void AddValuesOfStrips(SumsOf sums_of, WeightsOf weights_of, const V& v) {
#pragma unroll
  for (int part = 0; part < V::kRows / 16; ++part) {
#pragma unroll
    for (int column = 0; column < V::kColumns; column += 16) {
      const kps::Fragment values = kps::LoadFragment</*kTransposed=*/true>(v, 16 * part, column);
#pragma unroll
      for (int i = 0; i < 2 * kStrips; ++i)
        kps::details::Mma16x8<typename V::Element>(&sums_of(i / 2)[column / 2 + i % 2 * 4],
                                                   weights_of(i / 2, part), values[i % 2 * 2],
                                                   values[i % 2 * 2 + 1]);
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
