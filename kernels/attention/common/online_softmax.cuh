// The softmax of a warp's 16 queries, a tile of keys at a time, and the final store.
//
// A weight is 2^(score - floor). A row's floor is kLift below a score that it has seen, and rises
// only when a tile's largest weight would pass 2^kMostPower. So most tiles change no floor.
#pragma once

#include <cfloat>

#include "kernels/attention/common/finite_check.cuh"
#include "kernels/attention/common/scores.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::attention {

// Bit h stands for the lane's row in half h of an Accumulator.
using RowSet = uint32_t;
inline constexpr RowSet kBothRows = 3;

// The three ways to weigh a tile give the same bits. Each calls keep(part, weights) with the lane's
// weights for every 16 keys. No product may be adding to `sums` meanwhile.
template <typename T, int kHead>
class OnlineSoftmax {
  using Totals = AlignedVector<float, 2>;

 public:
  template <int kKeys, typename Keep>
  __device__ void WeighFirst(const kps::Accumulator<kKeys>& scores, Keep keep) {
    RaiseFloors(scores);
    totals_ = Exponentiate(scores, keep);
  }

  // It reads each score before it gives that weight, so `keep` may overwrite them.
  template <int kKeys, typename Keep>
  __device__ void Weigh(const kps::Accumulator<kKeys>& scores, Keep keep) {
    RaiseFloors(scores);
    Rescale();
    Add(Exponentiate(scores, keep));
  }

  // Skips the maximum and the rescaling, and starts again if the weights show that it was wrong to.
  template <int kKeys, typename Keep>
  __device__ void WeighOptimistically(const kps::Accumulator<kKeys>& scores, Keep keep) {
    Totals totals;
#pragma unroll 1
    for (bool is_checked = is_rising_;; is_checked = true) {
      if (is_checked) {
        is_rising_ = kps::WarpBallot(RaiseFloors(scores)) != 0;
        Rescale();
      }
      totals = Exponentiate(scores, keep);
      if (is_checked || kps::WarpBallot(fmaxf(totals[0], totals[1]) > kSurelyLow) == 0) break;
    }
    Add(totals);
  }

  // Returns the rows in which this lane's results are not all finite.
  __device__ RowSet Store(const Problem<T>& p, const Job& job, int first_query, bool has_vectors) {
    return Store(p, job, first_query, has_vectors, kBothRows,
                 [](float sum, float inverse) { return sum * inverse; });
  }

  // The same for some rows, where a result is finish(its sum, 1 / the total of the weights).
  template <typename Finish>
  __device__ RowSet Store(const Problem<T>& p, const Job& job, int first_query, bool has_vectors,
                          RowSet rows, Finish finish) {
    RowSet spoilt = 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int query = first_query + sums.Row(half);
      const bool exists = query < job.queries.length;
      const bool is_stored = exists && (rows >> half & 1) != 0;
      const float total = InQuad(totals_[half], kps::AddFunctor<float>());
      if (query < p.lse_length && sums.FirstColumn() == 0) {
        p.LseRow(job.sequence, job.head)[query] =
            exists ? (floors_[half] + __log2f(total)) * kps::kLn2 : 0;
      }
      const float inverse = total == 0 ? 0 : __fdividef(1, total);
      T* row = p.out.At(job.sequence, job.queries.begin + query, job.head);
      FiniteCheck<T> check;
#pragma unroll
      for (int column = 0; column < kHead; column += 32) {
        AlignedVector<float, 8> values;
#pragma unroll
        for (int i = 0; i < 8; ++i)
          values[i] = finish(sums[column / 2 + i / 2 * 4 + 2 * half + i % 2], inverse);
        const AlignedVector<T, 8> results = kps::ConvertVector<T>(values);
        check.Add(results);
        StoreFromQuad(row + column, results, is_stored ? p.head_size - column : 0, has_vectors);
      }
      if (is_stored && !check.AreAllFinite()) spoilt |= 1 << half;
    }
    return spoilt;
  }

  kps::Accumulator<kHead> sums{};  // of the values, times their weights

 private:
  // float16 has so little range that the largest weight is lifted toward its top. Otherwise many
  // weights that are each too small for it could add up to a share that shows. With more lift, the
  // sum of a lane's weights would pass kSurelyLow on flat scores.
  static constexpr bool kIsLifted = std::is_same_v<T, float16>;
  static constexpr float kLift = kIsLifted ? 11 : 0;
  static constexpr float kMostPower = 15.875F;
  static constexpr float kSurelyLow = 59000;  // a little under 2^kMostPower

  // Returns whether this lane's rose. Until Rescale, the sums are still those of the old floors.
  template <int kKeys>
  __device__ bool RaiseFloors(const kps::Accumulator<kKeys>& scores) {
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
      const bool leads = largest - floors_[half] > kMostPower;
      // Rounded up, or beside a huge score the lift could grow, and overflow the weight.
      const float floor = kIsLifted ? __fsub_ru(largest, kLift) : largest;
      factors_[half] = leads ? kps::FastExp2(floors_[half] - floor) : 1;
      floors_[half] = leads ? floor : floors_[half];
      rises |= leads;
    }
    return rises;
  }

  __device__ void Rescale() {
#pragma unroll
    for (int i = 0; i < sums.kCount; ++i) sums[i] *= factors_[sums.HalfOf(i)];
#pragma unroll
    for (int half = 0; half < 2; ++half) totals_[half] = __fmul_rn(totals_[half], factors_[half]);
  }

  // Returns the total of this lane's weights in each of its rows.
  template <int kKeys, typename Keep>
  __device__ Totals Exponentiate(const kps::Accumulator<kKeys>& scores, Keep keep) const {
    Totals totals;
#pragma unroll
    for (int part = 0; part < kKeys / 16; ++part) {
      AlignedVector<float, 8> weights;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int half = scores.HalfOf(i);
        weights[i] = kps::FastExp2(scores[8 * part + i] - floors_[half]);
        totals[half] = part == 0 && i == 2 * half ? weights[i] : totals[half] + weights[i];
      }
      keep(part, weights);
    }
    return totals;
  }

  __device__ void Add(Totals totals) {
    for (int half = 0; half < 2; ++half) totals_[half] += totals[half];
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
  float floors_[2] = {-FLT_MAX, -FLT_MAX};
  Totals totals_{};  // of this lane's weights
  float factors_[2];
  bool is_rising_ = false;  // as under a bias that grows along the keys
};

}  // namespace phi::attention
