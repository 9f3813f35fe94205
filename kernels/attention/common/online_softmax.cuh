// The online softmax of a warp's 16 queries, a tile of keys at a time.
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
#include <type_traits>

#include "kernels/attention/common/quad.cuh"
#include "phi/primitives/fast_math.cuh"

namespace phi::attention {

struct RowStats {
  float maximum = -FLT_MAX;  // finite, so that a score of -inf always has weight 0
  float total = 0;           // of the weights
};

// The powers of two between which a row's largest weight lies.
template <typename T>
struct WeightRange {
  // float16 has so little range that the largest weight is lifted toward its top. Otherwise many
  // weights that are each too small for it could add up to a share that shows. With more lift,
  // ordinary scores would often pass kMostPower, and their tiles would be taken twice.
  static constexpr float kLift = std::is_same_v<T, float16> ? 10 : 0;
  static constexpr float kShift = 0;  // added to every power, after the maximum is taken off
  static constexpr float kMostPower = 15.875F;
  static constexpr float kSafeRowSum = 59000;  // a little under 2^kMostPower
};

// The ways to take a tile all give the same bits. They call keep(part, weights) with the lane's
// weights for every 16 keys. With kHalves of 1, the warp's lower 8 rows get weights of 0.
template <typename T, int kHead, typename Range = WeightRange<T>>
class OnlineSoftmax {
  using RowSums = AlignedVector<float, 2>;

 public:
  template <int kHalves = 2, int kKeys, typename Keep>
  __device__ void FirstTile(const kps::Accumulator<kKeys>& scores, Keep keep) {
    UpdateMaxima<kHalves>(scores);
    row_sums_ = Exponentiate<kHalves>(scores, keep);
  }

  // It reads each score before it gives that weight, so `keep` may overwrite them. No product may
  // be adding to `output` meanwhile.
  template <int kHalves = 2, int kKeys, typename Keep>
  __device__ void NextTile(const kps::Accumulator<kKeys>& scores, Keep keep) {
    UpdateMaxima<kHalves>(scores);
    Rescale<kHalves>();
    Add(Exponentiate<kHalves>(scores, keep));
  }

  // Skips the maximum and the rescaling, and starts again if the weights show that it was wrong to.
  template <int kKeys, typename Keep>
  __device__ void NextTileSpeculatively(const kps::Accumulator<kKeys>& scores, Keep keep) {
    RowSums sums;
#pragma unroll 1
    for (bool is_checked = is_rising_;; is_checked = true) {
      if (is_checked) {
        is_rising_ = kps::WarpBallot(UpdateMaxima<2>(scores)) != 0;
        Rescale<2>();
      }
      sums = Exponentiate<2>(scores, keep);
      if (is_checked || AreSafe(sums)) break;
    }
    Add(sums);
  }

  // That speculation alone, which leaves `output` to a product. If it fails, call NextTile.
  template <int kHalves, int kKeys, typename Keep>
  __device__ bool TryNextTile(const kps::Accumulator<kKeys>& scores, Keep keep) {
    const RowSums sums = Exponentiate<kHalves>(scores, keep);
    if (!AreSafe(sums)) return false;
    Add(sums);
    return true;
  }

  // Of the lane's row in this half. The whole warp calls it.
  __device__ RowStats StatsOf(int half) const {
    return {maxima_[half] - Range::kShift, InQuad(row_sums_[half], kps::AddFunctor<float>())};
  }
  // The next tile is taken as if it were the first. An output that is not finite stays so.
  __device__ void Restart() {
    maxima_[0] = maxima_[1] = RowStats().maximum;
    row_sums_ = {};
    // Assigning zeros would make ptxas serialise wgmma.
#pragma unroll
    for (float& sum : output.values) sum = fmaf(sum, 0, 0);
  }

  kps::Accumulator<kHead> output{};  // the sum of the values, times their weights

 private:
  static constexpr float kLift = Range::kLift;
  static constexpr float kMostPower = Range::kMostPower;

  // Returns whether either of this lane's rose. Until Rescale, the output still has the old scale.
  template <int kHalves, int kKeys>
  __device__ bool UpdateMaxima(const kps::Accumulator<kKeys>& scores) {
    bool rises = false;
#pragma unroll
    for (int half = 0; half < kHalves; ++half) {
      float chains[] = {scores[2 * half], scores[2 * half + 1]};  // two, for their latency
#pragma unroll
      for (int i = 4; i < scores.kCount; ++i) {
        if (scores.HalfOf(i) == half) chains[i % 2] = fmaxf(chains[i % 2], scores[i]);
      }
      const float largest =
          InQuad(fmaxf(chains[0], chains[1]), [](float a, float b) { return fmaxf(a, b); });
      const bool leads = largest - maxima_[half] > kMostPower;
      // Beside a huge score the lift is rounded. It may shrink, but must not grow.
      const float maximum = kLift == 0  ? largest
                            : kLift > 0 ? __fsub_ru(largest, kLift)
                                        : __fsub_rd(largest, kLift);
      factors_[half] = leads ? kps::FastExp2(maxima_[half] - maximum) : 1;
      maxima_[half] = leads ? maximum : maxima_[half];
      rises |= leads;
    }
    return rises;
  }

  template <int kHalves>
  __device__ void Rescale() {
#pragma unroll
    for (int i = 0; i < output.kCount; ++i) {
      if (output.HalfOf(i) < kHalves) output[i] *= factors_[output.HalfOf(i)];
    }
#pragma unroll
    for (int half = 0; half < kHalves; ++half)
      row_sums_[half] = __fmul_rn(row_sums_[half], factors_[half]);
  }

  // Returns the total of this lane's weights in each of its rows.
  template <int kHalves, int kKeys, typename Keep>
  __device__ RowSums Exponentiate(const kps::Accumulator<kKeys>& scores, Keep keep) const {
    RowSums sums{};
#pragma unroll
    for (int part = 0; part < kKeys / 16; ++part) {
      AlignedVector<float, 8> weights{};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int half = scores.HalfOf(i);
        if (half >= kHalves) continue;
        const float power = scores[8 * part + i] - maxima_[half];
        weights[i] = kps::FastExp2(Range::kShift == 0 ? power : power + Range::kShift);
        sums[half] = part == 0 && i == 2 * half ? weights[i] : sums[half] + weights[i];
      }
      keep(part, weights);
    }
    return sums;
  }

  // Then no maximum of the warp's would have risen.
  __device__ static bool AreSafe(RowSums sums) {
    return kps::WarpBallot(fmaxf(sums[0], sums[1]) > Range::kSafeRowSum) == 0;
  }

  __device__ void Add(RowSums sums) {
    for (int half = 0; half < 2; ++half) row_sums_[half] += sums[half];
  }

  float maxima_[2] = {-FLT_MAX, -FLT_MAX};
  RowSums row_sums_{};  // of this lane's weights
  float factors_[2];
  bool is_rising_ = false;  // as under a bias that grows along the keys
};

}  // namespace phi::attention
