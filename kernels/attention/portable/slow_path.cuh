// The slow path: a second try at queries whose results were not all finite. The fast paths multiply
// a hidden key's NaN by 0, and their sums can overflow where the mean does not.
//
// It has the same tiles, and so the same arithmetic. A query gets the bits that it would have with
// zeros in the keys that it cannot see.
#pragma once

#include <climits>

#include "kernels/attention/portable/main_loop.cuh"

namespace phi::attention {

// Scales a tile, with zeros for inf and NaN. Returns whether it had any.
template <typename Tile>
__device__ bool CleanValues(Tile& tile, float scale) {
  using T = typename Tile::Element;
  using Vector = AlignedVector<T, kps::kVectorWidth<T>>;
  bool had_any = false;
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < sizeof(tile) / sizeof(Vector);
       i += kLoopThreads) {
    Vector& vector = reinterpret_cast<Vector*>(tile.bytes)[i];
    auto values = kps::ConvertVector<float>(vector);
    for (float& value : values.val) {
      had_any |= !isfinite(value);
      value = isfinite(value) ? value * scale : 0;
    }
    vector = kps::ConvertVector<T>(values);
  }
  return AnyInLoopWarps(had_any);
}

// Gives each query the infs and NaNs of those among the keys in [first_key, end_key) that it sees.
template <typename T, int kHead>
__device__ void AddNonFiniteValues(const Problem<T>& p, const Job& job, int first_key, int end_key,
                                   kps::Accumulator<kHead>& sums) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int query = job.first_query + kps::WarpId() * kWarpQueries + sums.Row(half);
    if (query >= job.queries.length) continue;
    const int64_t biases = p.bias.Row(job.sequence, job.head, query);
    const int end = min(end_key, p.KeysSeenBy(query, job.queries.length, job.keys.length));
#pragma unroll 1
    for (int key = first_key; key < end; ++key) {
      if (p.bias.data != nullptr && HidesKey(p.bias.At(biases, key))) continue;
      const T* values = p.v.At(job.sequence, job.keys.begin + key, job.key_head);
#pragma unroll
      for (int i = 0; i < sums.kCount; ++i) {
        const int column = sums.FirstColumn() + sums.ColumnStep(i);
        if (sums.HalfOf(i) != half || column >= p.head_size) continue;
        const float value = values[column];
        if (!isfinite(value)) sums[i] += value;
      }
    }
  }
}

// The main loop's warps call it for 64 queries, when nothing else is using the tiles.
template <typename T, int kHead, int kKeys>
__device__ void AttendSlowly(const Problem<T>& p, const Job& job, LoopTiles<T, kHead, kKeys>& tiles,
                             bool has_output_vectors) {
  // With 2^30 keys of weight 2^16, the largest values then still have a finite sum.
  constexpr float kShrink = 0x1p-48F;
  const float most = Largest<T>();
  RowSet rows = kBothRows;
#pragma unroll 1
  for (float scale = 1;; scale = kShrink) {
    OnlineSoftmax<T, kHead> softmax;
    int first_bad = INT_MAX, end_bad = 0;
    MainLoop</*kHidesNan=*/true>(p, job, tiles, softmax, [&](auto& values, int first_key) {
      if (!CleanValues(values, scale)) return;
      first_bad = min(first_bad, first_key);
      end_bad = first_key + kKeys;
    });
    // Afterwards, since rescaling an inf by 0 would give NaN.
    AddNonFiniteValues(p, job, first_bad, end_bad, softmax.output);
    const float unscale = scale == 1 ? 1 : 1 / kShrink;
    // Rounding can take a mean of the largest values just past them.
    rows = Epilogue(p, job, job.first_query + kps::WarpId() * kWarpQueries, softmax,
                    has_output_vectors, rows, [&](float sum, float inverse) {
                      const float mean = sum * inverse * unscale;
                      return isfinite(sum) && fabsf(mean) > most ? copysignf(most, mean) : mean;
                    });
    rows = kps::WarpReduce(rows, [](RowSet a, RowSet b) { return a | b; }, 4);
    // Only the rows that are still not finite take the shrunken values, which lose the smallest.
    if (!AnyInLoopWarps(rows != 0) || scale != 1 || std::is_same_v<T, float16>) return;
  }
}

}  // namespace phi::attention
