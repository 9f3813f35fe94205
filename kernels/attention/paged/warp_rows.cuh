// A warp's 16 rows of a job, between and after the two products. Both main loops share it. For each
// tile of keys, they call:
//
//   Weigh        once the scores are in. It leaves the weights in their place.
//   MakeRoom     if NeedsRoom, once no product is adding to output(). Then they add weights . V to
//   that.
//
// and Finish after the last.
#pragma once

#include "kernels/attention/paged/splits.cuh"

namespace phi::attention::paged {

template <typename T, int kHead>
class WarpRows {
 public:
  __device__ WarpRows(const Call<T>& p, const Job& job, int first_row)
      : p_(p),
        job_(job),
        first_row_(first_row),
        rows_(kps::WarpBroadcast(job.rows, 0) - first_row),
        seen_by_all_(kps::WarpBroadcast(job.seen_by_all, 0)),
        scale_(__fmul_rn(p.scale, p.k.ScaleOf(job.key_head)) *
               (p.soft_cap == 0 ? kps::kLog2E : __fdividef(1, p.soft_cap))) {}

  __device__ kps::Accumulator<kHead>& output() { return softmax_.output; }

  // A decode fills few rows, and waits for this between its products. So a half of the warp's rows
  // that is empty keeps its scores as weights, and its sums are never stored.
  template <int kKeys>
  __device__ void Weigh(int first_key, bool is_first, kps::Accumulator<kKeys>& scores) {
    if (rows_ > kWarpQueries / 2) {
      WeighHalves<2>(first_key, is_first, scores);
    } else if (rows_ > 0) {
      WeighHalves<1>(first_key, is_first, scores);
    }
  }

  __device__ bool NeedsRoom() const { return ends_split_ || has_risen_; }
  __device__ void MakeRoom(int first_key) {
    if (ends_split_) EndSplit(first_key - 1);
    softmax_.PrepareOutput(/*has_restarted=*/ends_split_);
  }

  __device__ void Finish() {
    TakeStats();
    EndSplit(job_.keys.end - 1);
    if (job_.IsCut()) return;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float taint = 0;
#pragma unroll
      for (int i = 0; i < mean_.kCount; ++i) {
        if (mean_.HalfOf(i) == half) taint = Taint(taint, mean_[i]);
      }
      const bool exists = RowOf(half) < job_.rows;
      const auto at = p_.TokenAndHead(job_, RowOf(half));
      const RowEnd<T> end(p_, job_.key_head, at[1], whole_[half],
                          InQuad(taint, kps::AddFunctor<float>()));
      if (p_.lse != nullptr && exists && mean_.FirstColumn() == 0)
        p_.lse[at[0] * p_.heads + at[1]] = end.lse();
#pragma unroll
      for (int column = 0; column < kHead; column += 32) {
        AlignedVector<float, 8> values = QuadShare(mean_, half, column);
#pragma unroll
        for (float& value : values.val) value = end(value);
        StoreFromQuad(p_.out.At(at[0], at[1]) + column, kps::ConvertVector<T>(values),
                      exists ? p_.head_size - column : 0, p_.has_output_vectors);
      }
    }
  }

 private:
  __device__ int RowOf(int half) const { return first_row_ + mean_.Row(half); }

  template <int kHalves, int kKeys>
  __device__ void WeighHalves(int first_key, bool is_first, kps::Accumulator<kKeys>& scores) {
#pragma unroll
    for (int i = 0; i < scores.kCount; ++i) {
      if (scores.HalfOf(i) < kHalves) scores[i] = __fmul_rn(scores[i], scale_);
    }
    if (PHI_UNLIKELY(p_.soft_cap != 0)) {
#pragma unroll
      for (int i = 0; i < scores.kCount; ++i) {
        if (scores.HalfOf(i) < kHalves)
          scores[i] = __fmul_rn(tanhf(scores[i]), p_.soft_cap * kps::kLog2E);
      }
    }
    if (!seen_by_all_.Holds(first_key, kKeys)) Mask<kHalves>(first_key, scores);
    ends_split_ = (first_key & (SplitSizeAt(kHead, first_key) - 1)) == 0 && !is_first;
    if (ends_split_) TakeStats();
    has_risen_ = softmax_.template Weigh<kHalves>(scores);
  }

  template <int kHalves, int kKeys>
  __device__ void Mask(int first_key, kps::Accumulator<kKeys>& scores) const {
#pragma unroll
    for (int half = 0; half < kHalves; ++half) {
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

  __device__ void TakeStats() {
    for (int half = 0; half < 2; ++half) ended_[half] = softmax_.StatsOf(half);
    softmax_.Restart();
  }

  // The split that holds `key` joins the mean or, if the job is cut, goes to its slot.
  __device__ void EndSplit(int key) {
    if (!job_.IsCut()) {
      const Merge merges[] = {{ended_[0], &whole_[0]}, {ended_[1], &whole_[1]}};
#pragma unroll
      for (int i = 0; i < mean_.kCount; ++i)
        mean_[i] = merges[mean_.HalfOf(i)](mean_[i], output()[i]);
      return;
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (RowOf(half) >= job_.rows) continue;
      const int slot =
          job_.first_slot + RowOf(half) * job_.splits + SplitOf(kHead, key) - job_.first_split;
      using Pair = AlignedVector<float, 2>;
      if (mean_.FirstColumn() == 0)
        kps::WriteData(p_.scratch.stats + 2 * slot,
                       Pair{{ended_[half].maximum, ended_[half].total}});
      Pair* sums = reinterpret_cast<Pair*>(p_.scratch.sums + slot * kHead + mean_.FirstColumn());
#pragma unroll
      for (int i = 2 * half; i < mean_.kCount; i += 4)
        sums[mean_.ColumnStep(i) / 2] = {{output()[i], output()[i + 1]}};
    }
  }

  const Call<T>& p_;
  const Job& job_;
  int first_row_;
  // These two come through a shuffle, so that they are known to be uniform.
  int rows_;  // of the job, from first_row_ on
  KeyRange seen_by_all_;
  float scale_;
  OnlineSoftmax<T, kHead, SplitWeights<T>> softmax_;  // of the present split
  bool ends_split_ = false;                               // the tile before this one did
  bool has_risen_ = false;
  RowStats ended_[2];
  RowStats whole_[2];  // of the splits before
  kps::Accumulator<kHead> mean_{};
};

}  // namespace phi::attention::paged
