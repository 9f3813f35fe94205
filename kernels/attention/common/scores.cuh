// A warp's 16 queries, between the two products: their scale, bias and masks. Both dense kernels
// share this.
#pragma once

#include <cmath>

#include "kernels/attention/common/bias.cuh"
#include "kernels/attention/common/quad.cuh"
#include "kernels/attention/common/schedule.cuh"
#include "phi/primitives/fast_math.cuh"
#include "phi/primitives/mma.cuh"

namespace phi::attention {

template <typename T>
__device__ float ScaleInLog2Units(const Problem<T>& p) {
  return p.scale * kps::kLog2E;
}

template <typename T, int kKeys>
__device__ void Scale(const Problem<T>& p, kps::Accumulator<kKeys>& scores) {
#pragma unroll
  for (float& score : scores.values) score = __fmul_rn(score, ScaleInLog2Units(p));
}

template <bool kHidesNan = false, typename T, int kKeys>
__device__ void ScaleAndGatherBias(const Problem<T>& p, const Job& job, int first_query,
                                   int first_key, kps::Accumulator<kKeys>& scores) {
  const auto row_of = [&](int half) {
    return p.bias.Row(job.sequence, job.head,
                      min(first_query + scores.Row(half), job.queries.length - 1));
  };
  GatherBias<kHidesNan>(p.bias, row_of, first_key, job.keys.length, ScaleInLog2Units(p), scores);
}

// Hides the keys past the sequence's end, and under a causal mask the later ones.
template <typename T, int kKeys>
__device__ void Mask(const Problem<T>& p, const Job& job, int first_query, int first_key,
                     kps::Accumulator<kKeys>& scores) {
  const auto seen_by = [&](int query) {
    return p.KeysSeenBy(query, job.queries.length, job.keys.length) - first_key;
  };
  if (seen_by(first_query) >= kKeys) return;
  const int ends[] = {seen_by(first_query + scores.Row(0)) - scores.FirstColumn(),
                      seen_by(first_query + scores.Row(1)) - scores.FirstColumn()};
#pragma unroll
  for (int i = 0; i < scores.kCount; ++i) {
    if (scores.ColumnStep(i) >= ends[scores.HalfOf(i)]) scores[i] = -INFINITY;
  }
}

// Whether the output can be stored 16 bytes at a time.
template <typename T>
bool HasOutputVectors(const Problem<T>& p) {
  const int64_t all = p.out.sequence_stride | p.out.token_stride | p.out.head_stride | p.head_size;
  return kps::IsAligned(p.out.data) && all % kps::kVectorWidth<T> == 0;
}

// The rows of a head from token `first` of a sequence on.
template <typename T>
__device__ kps::TileSource<T> RowsOf(const Problem<T>& p, const Heads<const T>& heads, int sequence,
                                     int head, TokenRange range, int first) {
  return {heads.At(sequence, range.begin + first, head), heads.token_stride, range.length - first,
          p.head_size};
}

}  // namespace phi::attention
