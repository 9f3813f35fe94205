// A row of a kps::Accumulator belongs to a quad, which is four neighbouring lanes.
#pragma once

#include "phi/primitives/mma.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::attention {

inline constexpr int kWarpQueries = 16;

template <typename Reducer>
__device__ float InQuad(float value, Reducer reducer) {
  return kps::WarpReduce(value, reducer, 4);
}

// The lane's 8 values among the 32 columns from `column` on, in one of its two rows.
template <int kColumns>
__device__ AlignedVector<float, 8> QuadShare(const kps::Accumulator<kColumns>& sums, int half,
                                             int column) {
  AlignedVector<float, 8> values;
#pragma unroll
  for (int i = 0; i < 8; ++i) values[i] = sums[column / 2 + i / 2 * 4 + 2 * half + i % 2];
  return values;
}

// Stores the first `count` of 32 such columns.
template <typename T>
__device__ void StoreFromQuad(T* row, const AlignedVector<T, 8>& values, int count,
                              bool has_vectors) {
  const int lane = kps::LaneId() % 4;
  if constexpr (sizeof(T) == 2) {
    auto words = detail::BitCast<kps::Fragment>(values);
    kps::TransposeInQuads(words);
    if (has_vectors) {
      if (8 * lane < count) kps::WriteData(row + 8 * lane, kps::PackedVector<T, 8>{{words}});
      return;
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i < count - 8 * lane)
        reinterpret_cast<uint16_t*>(row)[8 * lane + i] = words[i / 2] >> i % 2 * 16;
    }
  } else {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i / 2 * 8 + i % 2 < count - 2 * lane) row[2 * lane + i / 2 * 8 + i % 2] = values[i];
    }
  }
}

}  // namespace phi::attention
