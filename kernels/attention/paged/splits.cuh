// The arithmetic that joins a row's splits. Both kernels that merge use it, and it spells out every
// fused multiply, so that they give the same bits.
//
// A row's splits so far are kept as half their weighted mean, and not as a sum. Finite values then
// never overflow, however many there are.
#pragma once

#include "kernels/attention/common/finite_check.cuh"
#include "kernels/attention/common/online_softmax.cuh"
#include "kernels/attention/paged/call.h"

namespace phi::attention::paged {

// float32's range is also bfloat16's, so their weights are kept so small that a split's sum of
// values cannot pass the largest of them.
// A bias may be so large that a lift would be lost beside it. The shift costs an addition instead.
template <bool kShifts>
struct SmallWeights {
  static constexpr float kShift = kShifts ? -17 : 0;
  static constexpr float kLift = -17 - kShift;
  static constexpr float kMostPower = -12 - kShift;
  static constexpr float kSafeRowSum = 0.98F / 4096;
  static_assert(kLongestSplit < 1 << 12);
};

template <typename T, bool kMayHaveBias>
using SplitWeights =
    std::conditional_t<std::is_same_v<T, float16>, WeightRange<T>, SmallWeights<kMayHaveBias>>;

// What brings the splits so far, and the next one, to their common maximum.
struct Factors {
  __device__ Factors(float maximum_before, float maximum_of_split)
      : maximum(fmaxf(maximum_before, maximum_of_split)),
        before(kps::FastExp2(maximum_before - maximum)),
        of_split(kps::FastExp2(maximum_of_split - maximum)) {}

  float maximum;
  float before;
  float of_split;
};

__device__ inline float JoinTotals(float before, float its_factor, float of_split,
                                   float own_factor) {
  return fmaf(of_split, own_factor, __fmul_rn(before, its_factor));
}

class Merge {
 public:
  // Adds `split` to `whole`. One in which the row saw no key changes nothing.
  __device__ Merge(RowStats split, RowStats* whole) {
    const Factors factors(whole->maximum, split.maximum);
    const float total = JoinTotals(whole->total, factors.before, split.total, factors.of_split);
    const float inverse = __fdividef(1, total);
    const bool is_empty = split.total == 0;
    kept_ = is_empty ? 1 : __fmul_rn(__fmul_rn(whole->total, factors.before), inverse);
    added_ = is_empty ? 0 : __fmul_rn(factors.of_split, __fmul_rn(inverse, 0.5F));
    *whole = is_empty ? *whole : RowStats{factors.maximum, total};
  }

  // That of another lane.
  __device__ Merge Of(int lane) const {
    Merge other = *this;
    other.kept_ = kps::WarpBroadcast(kept_, lane);
    other.added_ = kps::WarpBroadcast(added_, lane);
    return other;
  }

  // One column's half mean, with that of the split's sum.
  __device__ float operator()(float half_mean, float sum) const {
    return fmaf(sum, added_, __fmul_rn(half_mean, kept_));
  }
  __device__ float kept() const { return kept_; }

 private:
  float kept_;
  float added_;
};

// Adds 0 for a finite value, and NaN for any other.
__device__ inline float Taint(float taint, float value) { return fmaf(value, 0, taint); }

// From a row's half means to its results. A row that is tainted in any column is NaN in all.
template <typename T>
class RowEnd {
 public:
  __device__ RowEnd(const Batch& p, int key_head, int head, RowStats whole, float taint) {
    float share = 1;  // that the sink leaves to the keys
    if (p.sinks != nullptr) {
      const float sink = __fmul_rn(p.sinks[head], kps::kLog2E);
      // A sink of -inf is an empty split, and a NaN one makes the total NaN.
      share = Merge({sink, sink == -INFINITY ? 0 : Taint(1, sink)}, &whole).kept();
    }
    factor_ = fmaf(share, __fmul_rn(2, p.v.ScaleOf(key_head)), taint);
    lse_ = fmaf(__fadd_rn(whole.maximum, __log2f(whole.total)), kps::kLn2, taint);
  }

  // Rounding can take a mean of the largest values just past them.
  __device__ float operator()(float half_mean) const {
    const float most = Largest<T>() / 2;
    return __fmul_rn(fminf(fmaxf(half_mean, -most), most), factor_);
  }
  __device__ float lse() const { return lse_; }

 private:
  float factor_;
  float lse_;
};

}  // namespace phi::attention::paged
