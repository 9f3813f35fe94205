// The online softmax of a warp's 16 queries, a tile of keys at a time, and the epilogue.
//
// As in FlashAttention, each query has a running maximum, and a key's weight is
// 2^(score - maximum). When the maximum rises, the output and the row's sum so far are rescaled.
// Two things differ here:
//
// - The maximum is lazy. It rises only when a weight would pass 2^kMostPower, so most tiles rescale
//   nothing.
// - In float16 it is kept kLift below the score that set it, so that small weights keep their bits.
#pragma once

#include <cfloat>

#include "kernels/attention/common/finite_check.cuh"
#include "kernels/attention/common/scores.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::attention {

// Bit h stands for the lane's row in half h of an Accumulator.
using RowSet = uint32_t;
inline constexpr RowSet kBothRows = 3;

// The three ways to take a tile give the same bits. Each calls keep(part, weights) with the lane's
// weights for every 16 keys. No product may be adding to `output` meanwhile.
template <typename T, int kHead>
class OnlineSoftmax {
  using RowSums = AlignedVector<float, 2>;

 public:
  template <int kKeys, typename Keep>
  __device__ void FirstTile(const kps::Accumulator<kKeys>& scores, Keep keep) {
    UpdateMaxima(scores);
    row_sums_ = Exponentiate(scores, keep);
  }

  // It reads each score before it gives that weight, so `keep` may overwrite them.
  template <int kKeys, typename Keep>
  __device__ void NextTile(const kps::Accumulator<kKeys>& scores, Keep keep) {
    UpdateMaxima(scores);
    Rescale();
    Add(Exponentiate(scores, keep));
  }

  // Skips the maximum and the rescaling, and starts again if the weights show that it was wrong to.
  template <int kKeys, typename Keep>
  __device__ void NextTileSpeculatively(const kps::Accumulator<kKeys>& scores, Keep keep) {
    RowSums sums;
#pragma unroll 1
    for (bool is_checked = is_rising_;; is_checked = true) {
      if (is_checked) {
        is_rising_ = kps::WarpBallot(UpdateMaxima(scores)) != 0;
        Rescale();
      }
      sums = Exponentiate(scores, keep);
      if (is_checked || kps::WarpBallot(fmaxf(sums[0], sums[1]) > kSafeRowSum) == 0) break;
    }
    Add(sums);
  }

  // Divides the output by the row's sum, and stores it and the log-sum-exp. Returns the rows in
  // which this lane's results are not all finite.
  __device__ RowSet Epilogue(const Problem<T>& p, const Job& job, int first_query,
                             bool has_vectors) {
    return Epilogue(p, job, first_query, has_vectors, kBothRows,
                    [](float sum, float inverse) { return sum * inverse; });
  }

  // The same for some rows, where a result is finish(its sum, 1 / the total of the weights).
  template <typename Finish>
  __device__ RowSet Epilogue(const Problem<T>& p, const Job& job, int first_query, bool has_vectors,
                             RowSet rows, Finish finish) {
    RowSet non_finite = 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int query = first_query + output.Row(half);
      const bool exists = query < job.queries.length;
      const bool is_stored = exists && (rows >> half & 1) != 0;
      const float total = InQuad(row_sums_[half], kps::AddFunctor<float>());
      if (query < p.lse_length && output.FirstColumn() == 0) {
        p.LseRow(job.sequence, job.head)[query] =
            exists ? (maxima_[half] + __log2f(total)) * kps::kLn2 : 0;
      }
      const float inverse = total == 0 ? 0 : __fdividef(1, total);
      T* row = p.out.At(job.sequence, job.queries.begin + query, job.head);
      FiniteCheck<T> check;
#pragma unroll
      for (int column = 0; column < kHead; column += 32) {
        AlignedVector<float, 8> values;
#pragma unroll
        for (int i = 0; i < 8; ++i)
          values[i] = finish(output[column / 2 + i / 2 * 4 + 2 * half + i % 2], inverse);
        const AlignedVector<T, 8> results = kps::ConvertVector<T>(values);
        check.Add(results);
        StoreFromQuad(row + column, results, is_stored ? p.head_size - column : 0, has_vectors);
      }
      if (is_stored && !check.AreAllFinite()) non_finite |= 1 << half;
    }
    return non_finite;
  }

  kps::Accumulator<kHead> output{};  // the sum of the values, times their weights

 private:
  // float16 has so little range that the largest weight is lifted toward its top. Otherwise many
  // weights that are each too small for it could add up to a share that shows. With more lift,
  // ordinary scores would often pass kMostPower, and their tiles would be taken twice.
  static constexpr bool kIsLifted = std::is_same_v<T, float16>;
  static constexpr float kLift = kIsLifted ? 10 : 0;
  static constexpr float kMostPower = 15.875F;
  static constexpr float kSafeRowSum = 59000;  // a little under 2^kMostPower

  // Returns whether either of this lane's rose. Until Rescale, the output still has the old scale.
  template <int kKeys>
  __device__ bool UpdateMaxima(const kps::Accumulator<kKeys>& scores) {
    bool rises = false;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float chains[] = {scores[2 * half], scores[2 * half + 1]};  // two, for their latency
#pragma unroll
      for (int i = 4; i < scores.kCount; ++i) {
        if (scores.HalfOf(i) == half) chains[i % 2] = fmaxf(chains[i % 2], scores[i]);
      }
      const float largest =
          InQuad(fmaxf(chains[0], chains[1]), [](float a, float b) { return fmaxf(a, b); });
      const bool leads = largest - maxima_[half] > kMostPower;
      // Rounded up, or beside a huge score the lift could grow, and overflow the weight.
      const float maximum = kIsLifted ? __fsub_ru(largest, kLift) : largest;
      factors_[half] = leads ? kps::FastExp2(maxima_[half] - maximum) : 1;
      maxima_[half] = leads ? maximum : maxima_[half];
      rises |= leads;
    }
    return rises;
  }

  __device__ void Rescale() {
#pragma unroll
    for (int i = 0; i < output.kCount; ++i) output[i] *= factors_[output.HalfOf(i)];
#pragma unroll
    for (int half = 0; half < 2; ++half)
      row_sums_[half] = __fmul_rn(row_sums_[half], factors_[half]);
  }

  // Returns the total of this lane's weights in each of its rows.
  template <int kKeys, typename Keep>
  __device__ RowSums Exponentiate(const kps::Accumulator<kKeys>& scores, Keep keep) const {
    RowSums sums;
#pragma unroll
    for (int part = 0; part < kKeys / 16; ++part) {
      AlignedVector<float, 8> weights;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int half = scores.HalfOf(i);
        weights[i] = kps::FastExp2(scores[8 * part + i] - maxima_[half]);
        sums[half] = part == 0 && i == 2 * half ? weights[i] : sums[half] + weights[i];
      }
      keep(part, weights);
    }
    return sums;
  }

  __device__ void Add(RowSums sums) {
    for (int half = 0; half < 2; ++half) row_sums_[half] += sums[half];
  }

  template <typename Reducer>
  __device__ static float InQuad(float value, Reducer reducer) {
    return kps::WarpReduce(value, reducer, 4);
  }

  // The first `count` of 32 columns, of which each lane of the quad has two in every 8.
  __device__ static void StoreFromQuad(T* row, const AlignedVector<T, 8>& values, int count,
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

  // Finite, so that a score of -inf always has weight 0.
  float maxima_[2] = {-FLT_MAX, -FLT_MAX};
  RowSums row_sums_{};  // of this lane's weights
  float factors_[2];
  bool is_rising_ = false;  // as under a bias that grows along the keys
};

}  // namespace phi::attention
