// Adds a bias to a warp's scores, which are kept in units of log 2 so that a power is one
// instruction.
#pragma once

#include <cmath>

#include "kernels/attention/attention.h"
#include "phi/primitives/fast_math.cuh"
#include "phi/primitives/mma.cuh"

namespace phi::attention {

// Rounded toward zero, or the lowest bfloat16 would become -inf and hide its key.
__device__ inline float InLog2Units(float bias) { return __fmul_rz(bias, kps::kLog2E); }

// score = scale * score + bias, for a bias of any layout, straight from global memory.
// row_of(half) is where the lane's row of it starts. With kHidesNan, a bias of -inf also hides a
// score of NaN or inf.
template <bool kHidesNan, typename T, typename RowOf, int kKeys>
__device__ void GatherBias(const Bias<T>& bias, RowOf row_of, int first_key, int keys, float scale,
                           kps::Accumulator<kKeys>& scores) {
  const int key = first_key + scores.FirstColumn();
  bias.Visit([&](const auto* data) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto* row = data + row_of(half) + key * bias.key_stride;
#pragma unroll
      for (int i = 0; i < scores.kCount; ++i) {
        if (scores.HalfOf(i) != half) continue;
        const int step = scores.ColumnStep(i);
        const auto value = static_cast<float>(step < keys - key ? row[step * bias.key_stride]
                                                                : std::decay_t<decltype(*row)>{});
        scores[i] = fmaf(scores[i], scale, InLog2Units(value));
        if (kHidesNan && HidesKey(value)) scores[i] = -INFINITY;
      }
    }
  });
}

// A tile's bias for each key, in shared memory. It is in units of log 2, and in an order that gives
// a lane its four of every 16 keys as one vector.
template <int kKeys>
struct KeyBiases {
  __device__ void Set(int key, float bias) {
    fours[key / 16][key / 2 % 4][key / 8 % 2 * 2 + key % 2] = InLog2Units(bias);
  }

  template <bool kHidesNan = false>
  __device__ void AddTo(kps::Accumulator<kKeys>& scores, float scale, int lane_in_quad) const {
#pragma unroll
    for (int part = 0; part < kKeys / 16; ++part) {
      const AlignedVector<float, 4> biases = fours[part][lane_in_quad];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float bias = biases[i / 4 * 2 + i % 2];
        float& score = scores[8 * part + i];
        score = kHidesNan && HidesKey(bias) ? bias : fmaf(score, scale, bias);
      }
    }
  }

  AlignedVector<float, 4> fours[kKeys / 16][4];
};

}  // namespace phi::attention
