// A warp's 16 queries, between the two products: bias, masks, online softmax and the final store.
// Every GPU kernel shares this. Scores are kept in units of log 2, so that a power is one
// instruction.
#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/attention/schedule.cuh"
#include "phi/primitives/fast_math.cuh"
#include "phi/primitives/mma.cuh"

namespace phi::attention {

inline constexpr int kWarpQueries = 16;

// Rounded toward zero, or the lowest bfloat16 would become -inf and hide its key.
__device__ inline float InLog2Units(float bias) { return __fmul_rz(bias, kps::kLog2E); }

template <typename T>
__device__ float ScaleInLog2Units(const Problem<T>& p) {
  return p.scale * kps::kLog2E;
}

template <typename T, int kKeys>
__device__ void Scale(const Problem<T>& p, kps::Accumulator<kKeys>& scores) {
#pragma unroll
  for (float& score : scores.values) score = __fmul_rn(score, ScaleInLog2Units(p));
}

// Takes a bias of any layout, straight from global memory.
template <typename T, int kKeys>
__device__ void ScaleAndGatherBias(const Problem<T>& p, const Job& job, int first_query,
                                   int first_key, kps::Accumulator<kKeys>& scores) {
  const int key = first_key + scores.FirstColumn();
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int query = min(first_query + scores.Row(half), job.queries.length - 1);
    const T* row = p.bias.Row(job.sequence, job.head, query) + key * p.bias.key_stride;
#pragma unroll
    for (int i = 0; i < scores.kCount; ++i) {
      if (scores.HalfOf(i) != half) continue;
      const int step = scores.ColumnStep(i);
      const T bias = step < job.keys.length - key ? row[step * p.bias.key_stride] : T{};
      scores[i] = fmaf(scores[i], ScaleInLog2Units(p), InLog2Units(static_cast<float>(bias)));
    }
  }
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

template <int kHead>
class OnlineSoftmax {
 public:
  // Replaces scores by their weights, relative to the largest score so far.
  template <int kKeys>
  __device__ void Weigh(kps::Accumulator<kKeys>& scores) {
    float floors[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float largest[] = {largest_[half], scores[2 * half + 1]};  // two chains, for their latency
#pragma unroll
      for (int i = 0; i < scores.kCount; ++i) {
        if (scores.HalfOf(i) == half) largest[i % 2] = fmaxf(largest[i % 2], scores[i]);
      }
      floors[half] =
          InQuad(fmaxf(largest[0], largest[1]), [](float a, float b) { return fmaxf(a, b); });
      factors_[half] = kps::FastExp2(largest_[half] - floors[half]);
      largest_[half] = floors[half];
      totals_[half] *= factors_[half];
    }
#pragma unroll
    for (int i = 0; i < scores.kCount; ++i) {
      scores[i] = kps::FastExp2(scores[i] - floors[scores.HalfOf(i)]);
      totals_[scores.HalfOf(i)] += scores[i];
    }
  }

  // Brings the sums of earlier keys to the scale of the last weights.
  __device__ void Rescale() {
#pragma unroll
    for (int i = 0; i < sums.kCount; ++i) sums[i] *= factors_[sums.HalfOf(i)];
  }

  template <typename T>
  __device__ void Store(const Problem<T>& p, const Job& job, int first_query, bool has_vectors) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int query = first_query + sums.Row(half);
      const bool exists = query < job.queries.length;
      const float total = InQuad(totals_[half], kps::AddFunctor<float>());
      if (query < p.lse_length && sums.FirstColumn() == 0) {
        p.LseRow(job.sequence, job.head)[query] =
            exists ? (largest_[half] + __log2f(total)) * kps::kLn2 : 0;
      }
      const float inverse = total == 0 ? 0 : __fdividef(1, total);
      T* row = p.out.At(job.sequence, job.queries.begin + query, job.head);
#pragma unroll
      for (int column = 0; column < kHead; column += 32) {
        AlignedVector<float, 8> values;
#pragma unroll
        for (int i = 0; i < 8; ++i)
          values[i] = sums[column / 2 + i / 2 * 4 + 2 * half + i % 2] * inverse;
        StoreFromQuad(row + column, kps::ConvertVector<T>(values),
                      exists ? p.head_size - column : 0, has_vectors);
      }
    }
  }

  kps::Accumulator<kHead> sums{};  // of the values, times their weights

 private:
  template <typename Reducer>
  __device__ static float InQuad(float value, Reducer reducer) {
    return kps::WarpReduce(value, reducer, 4);
  }

  // The first `count` of 32 columns, of which each lane of the quad has two in every 8.
  template <typename T>
  __device__ static void StoreFromQuad(T* row, const AlignedVector<T, 8>& values, int count,
                                       bool has_vectors) {
    const int lane = kps::LaneId() % 4;
    if constexpr (sizeof(T) == 2) {
      auto words = detail::BitCast<kps::Fragment>(values);
      kps::TransposeInQuads(words);
      if (has_vectors) {
        if (8 * lane < count) kps::StorePacked<8>(row + 8 * lane, words);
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

  // Finite, so that a score of -inf always has weight 0.
  float largest_[2] = {-FLT_MAX, -FLT_MAX};
  float totals_[2] = {};  // of this lane's weights
  float factors_[2];
};

// Whether the output can be stored 16 bytes at a time.
template <typename T>
bool HasOutputVectors(const Problem<T>& p) {
  const int64_t all = p.out.sequence_stride | p.out.token_stride | p.out.head_stride | p.head_size;
  return kps::IsAligned(p.out.data) && all % kps::kVectorWidth<T> == 0;
}

// The rows of a head from token `first` of a sequence on.
template <typename T>
__device__ kps::TileSource<T> RowsOf(const Problem<T>& p, const Heads<const T>& heads, int sequence,
                                     int head, Span span, int first) {
  return {heads.At(sequence, span.begin + first, head), heads.token_stride, span.length - first,
          p.head_size};
}

}  // namespace phi::attention
