// A warp's 16 rows of a job, between and after the two products. Both main loops share it. For each
// tile of keys they call Prepare on its scores, and hand those to the softmax. After the last they
// call Finish.
#pragma once

#include "kernels/attention/common/bias.cuh"
#include "kernels/attention/paged/half_means.cuh"
#include "kernels/attention/paged/splits.cuh"

namespace phi::attention::paged {

template <typename T, int kHead, bool kMayHaveBias>
class WarpRows {
 public:
  // `means` is apart, so that the rest stays in registers wherever it is.
  __device__ WarpRows(const Call<T>& p, const Job& job, int first_row, HalfMeans<kHead>& means)
      : p_(p),
        job_(job),
        means_(means),
        first_row_(first_row),
        rows_(kps::WarpBroadcast(job.rows, 0) - first_row),
        scale_(__fmul_rn(p.scale, p.k.ScaleOf(job.key_head)) *
               (p.soft_cap == 0 ? kps::kLog2E : __fdividef(1, p.soft_cap))) {}

  __device__ kps::Accumulator<kHead>& output() { return softmax_.output; }

  // Scales, caps, biases and masks. Returns whether the tile begins another split, and EndSplit has
  // to come before its softmax.
  template <int kKeys>
  __device__ bool Prepare(int first_key, bool is_first, kps::Accumulator<kKeys>& scores,
                          const KeyBiases<kKeys>* staged = nullptr) {
#pragma unroll
    for (int i = 0; i < scores.kCount; ++i) scores[i] = __fmul_rn(scores[i], scale_);
    // The rest is behind one branch, since each that is taken costs a miss in the instruction
    // cache.
    if (!is_first && first_key + kKeys <= plain_end_) return false;
    if (p_.soft_cap != 0) {
#pragma unroll
      for (int i = 0; i < scores.kCount; ++i)
        scores[i] = __fmul_rn(tanhf(scores[i]), p_.soft_cap * kps::kLog2E);
    }
    // Through a shuffle, so that it is known to be uniform.
    const KeyRange seen_by_all = kps::WarpBroadcast(job_.seen_by_all, 0);
    const bool is_seen = seen_by_all.Holds(first_key, kKeys);
    const bool has_bias = kMayHaveBias && p_.has_bias();
    if (has_bias && staged != nullptr && p_.stages_bias) {
      staged->template AddTo</*kHidesNan=*/true>(scores, 1, kps::LaneId() % 4);
    } else if (PHI_UNLIKELY(has_bias)) {
      AddBias(first_key, scores);
    }
    if (!is_seen) Mask(first_key, scores);
    const int split = SplitSizeAt(kHead, first_key);
    plain_end_ = is_seen && p_.soft_cap == 0 && !has_bias
                     ? min((first_key & -split) + split, seen_by_all.end)
                     : 0;
    return !is_first && (first_key & (split - 1)) == 0;
  }

  // The one before `first_key`. No product may be adding to output() meanwhile.
  __device__ void EndSplit(int first_key) {
    if (kps::WarpBroadcast(job_.first_slot, 0) >= 0) {
      HandOverSplit(first_key - 1);
    } else {
      MergeSplit([&](int i, const auto& four) { means_.Store(i, four); });
      has_means_ = true;
    }
    softmax_.Restart();
  }

  // Calls use(the softmax, its kHalves). A decode fills few rows, and its products wait for this.
  template <typename Use>
  __device__ void WithSoftmax(Use use) {
    if (has_lower_half()) return use(softmax_, std::integral_constant<int, 2>());
    use(softmax_, std::integral_constant<int, 1>());
  }

  __device__ bool exist() const { return rows_ > 0; }

  __device__ void Finish() {
    if (job_.IsCut()) return HandOverSplit(job_.keys.end - 1);
    Sums means;
    MergeSplit([&](int i, const auto& four) {
      for (int j = 0; j < 4; ++j) means[4 * i + j] = four[j];
    });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (half == 0 || has_lower_half()) StoreRow(means, half);
    }
  }

 private:
  using Sums = kps::Accumulator<kHead>;

  __device__ int RowOf(int half) const { return first_row_ + Sums::Row(half); }

  __device__ bool has_lower_half() const { return rows_ > kWarpQueries / 2; }

  template <int kKeys>
  __device__ void AddBias(int first_key, kps::Accumulator<kKeys>& scores) const {
    const auto row_of = [&](int half) {
      const auto at = p_.TokenAndHead(job_, min(RowOf(half), job_.rows - 1));
      return p_.dense.bias.Row(job_.number, at[1], at[0] - job_.sequence.first_token);
    };
    GatherBias</*kHidesNan=*/true>(p_.dense.bias, row_of, first_key, job_.sequence.keys, 1, scores);
  }

  template <int kKeys>
  __device__ void Mask(int first_key, kps::Accumulator<kKeys>& scores) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const KeyRange seen =
          p_.SeenByRow(job_.sequence, job_.first_row + min(RowOf(half), job_.rows - 1));
      // One unsigned comparison tests both ends.
      const uint32_t offset = first_key + scores.FirstColumn() - seen.begin,
                     count = seen.end - seen.begin;
#pragma unroll
      for (int i = 0; i < scores.kCount; ++i) {
        if (scores.HalfOf(i) == half && offset + scores.ColumnStep(i) >= count)
          scores[i] = -INFINITY;
      }
    }
  }

  __device__ __forceinline__ void StoreRow(const Sums& means, int half) const {
    float taints[4] = {};  // several, for their latency
#pragma unroll
    for (int i = 0; i < Sums::kCount; ++i) {
      if (Sums::HalfOf(i) == half) taints[i / 4 % 4] = Taint(taints[i / 4 % 4], means[i]);
    }
    const bool exists = RowOf(half) < job_.rows;
    const auto at = p_.TokenAndHead(job_, RowOf(half));
    const RowEnd<T> end(
        p_, job_.key_head, at[1], whole_[half],
        InQuad(taints[0] + taints[1] + (taints[2] + taints[3]), kps::AddFunctor<float>()));
    if (p_.lse != nullptr && exists && Sums::FirstColumn() == 0) p_.LseAt(job_, at) = end.lse();
    T* out = p_.OutputAt(job_, at);
    const auto store = [&](bool has_vectors) {
#pragma unroll
      for (int column = 0; column < kHead; column += 32) {
        AlignedVector<float, 8> values = QuadShare(means, half, column);
#pragma unroll
        for (float& value : values.val) value = end(value);
        StoreFromQuad(out + column, kps::ConvertVector<T>(values),
                      exists ? p_.head_size - column : 0, has_vectors);
      }
    };
    // Two copies, so that the usual one runs straight through.
    p_.has_output_vectors ? store(true) : store(false);
  }

  // Joins the split that has ended to those before, and calls keep(i, four half means).
  template <typename Keep>
  __device__ void MergeSplit(Keep keep) {
    const Merge merges[] = {{softmax_.StatsOf(0), &whole_[0]}, {softmax_.StatsOf(1), &whole_[1]}};
    constexpr int kAtOnce = 8;  // loads in flight
#pragma unroll
    for (int first = 0; first < HalfMeans<kHead>::kFours; first += kAtOnce) {
      typename HalfMeans<kHead>::Four fours[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) fours[i] = means_.Load(first + i, has_means_);
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
#pragma unroll
        for (int j = 0; j < 4; ++j)
          fours[i][j] = merges[Sums::HalfOf(j)](fours[i][j], output()[4 * (first + i) + j]);
        keep(first + i, fours[i]);
      }
    }
  }

  // In a job that is cut, the split that holds `key` goes to its slot.
  __device__ void HandOverSplit(int key) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const RowStats stats = softmax_.StatsOf(half);
      if (RowOf(half) >= job_.rows) continue;
      const int slot =
          job_.first_slot + RowOf(half) * job_.splits + SplitOf(kHead, key) - job_.first_split;
      using Pair = AlignedVector<float, 2>;
      if (Sums::FirstColumn() == 0)
        kps::WriteData(p_.scratch.stats + 2 * slot, Pair{{stats.maximum, stats.total}});
      Pair* sums = reinterpret_cast<Pair*>(p_.scratch.sums + slot * kHead + Sums::FirstColumn());
#pragma unroll
      for (int i = 2 * half; i < Sums::kCount; i += 4)
        sums[Sums::ColumnStep(i) / 2] = {{output()[i], output()[i + 1]}};
    }
  }

  const Call<T>& p_;
  const Job& job_;
  HalfMeans<kHead>& means_;
  int first_row_;
  int rows_;  // of the job, from first_row_ on; through a shuffle, so that it is known to be
              // uniform
  int plain_end_ = 0;  // tiles up to this key need no cap or mask, and end no split
  float scale_;
  OnlineSoftmax<T, kHead, SplitWeights<T, kMayHaveBias>> softmax_;  // of the present split
  RowStats whole_[2];                                               // of the splits before
  bool has_means_ = false;
};

}  // namespace phi::attention::paged
