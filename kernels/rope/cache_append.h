// rope_cache_append for one group of pairs of one head, on either backend.
#pragma once

#include "kernels/rope/pairs.h"
#include "phi/core/device_context.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/paged_cache.h"
#include "phi/funcs/tensor_data.h"

namespace phi::rope {

using funcs::Indices;
using funcs::TokenHeads;

template <typename T>
struct CacheAppend {
  // A token's heads are numbered through q, k and v.
  HOSTDEVICE int all_heads() const { return heads + 2 * key_heads; }
  HOSTDEVICE const T* HeadAt(int64_t token, int head) const {
    const bool is_q = head < heads, is_v = head >= heads + key_heads;
    return (is_q ? q : (is_v ? v : k))
        .At(token, head - (is_q ? 0 : heads) - (is_v ? key_heads : 0));
  }
  bool IsAligned() const {
    return pairing.HasWholeGroups() && q.IsAligned() && k.IsAligned() && v.IsAligned() &&
           q_out.IsAligned() && k_cache.IsAligned() && v_cache.IsAligned() &&
           kps::IsAligned(cos_sin) && kps::IsAligned(q_weight) && kps::IsAligned(k_weight);
  }

  int64_t tokens;
  int heads;
  int key_heads;
  Pairing pairing;
  TokenHeads<const T> q, k, v;
  TokenHeads<T> q_out;
  Indices positions;
  Indices slots;
  const float* cos_sin;
  int64_t table_rows;
  const T* q_weight;
  const T* k_weight;
  float epsilon;
  funcs::PagedCache<char> k_cache, v_cache;
  int64_t slot_count;
  int page_shift;
  bool is_e4m3;
  uint32_t* faults;
};

// Sums of squares. The second, of smaller values, stands in where the first overflows.
struct Squares {
  static constexpr float kShrink = 0x1p-72F;

  HOSTDEVICE Squares operator+(Squares other) const {
    return {plain + other.plain, shrunk + other.shrunk};
  }
  HOSTDEVICE float InverseRms(int count, float epsilon) const {
    const auto size = static_cast<float>(count);
    if (plain == numeric::kHighest<float>) return kShrink / std::sqrt(shrunk / size);
    const float mean = plain / size + epsilon;
    return mean == 0 ? 0 : 1 / std::sqrt(mean);
  }

  float plain;
  float shrunk;
};

// It loads as it is made. The norm needs a sum over the whole head, which the caller makes.
template <typename T, bool kIsAligned>
class AppendedGroup {
 public:
  HOSTDEVICE AppendedGroup(const CacheAppend<T>& p, int64_t token, int head, int group)
      : p_(p),
        group_(p.pairing, group),
        token_(token),
        is_q_(head < p.heads),
        is_v_(head >= p.heads + p.key_heads),
        head_(head - (is_q_ ? 0 : p.heads) - (is_v_ ? p.key_heads : 0)),
        slot_(p.slots[token]),
        position_(p.positions[token]),
        values_(group_.Load(p.HeadAt(token, head))) {}

  HOSTDEVICE Squares SumOfSquares() const {
    Squares sums{};
    PHI_UNROLL
    for (int i = 0; i < 2 * kGroupPairs; ++i) {
      const float value = (i % 2 == 0 ? values_.first : values_.second)[i / 2];
      sums.plain = std::fma(value, value, sums.plain);
      sums.shrunk = std::fma(value * Squares::kShrink, value * Squares::kShrink, sums.shrunk);
    }
    return sums;
  }

  HOSTDEVICE void Finish(Squares of_head) {
    const bool has_position =
        p_.pairing.turning == 0 || (position_ >= 0 && position_ < p_.table_rows);
    if (slot_ < 0 || slot_ >= p_.slot_count || !has_position) {
      if (!is_q_) return;
      group_.Store(p_.q_out.At(token_, head_), {});
      if (slot_ < 0 || head_ != 0 || group_.first_pair() != 0) return;
      ReportDataFault(p_.faults, (slot_ < p_.slot_count ? 0 : kCacheIndexFault) |
                                     (has_position ? 0 : kPositionFault));
      return;
    }
    if (!is_v_) {
      Normalize(is_q_ ? p_.q_weight : p_.k_weight, of_head);
      if (group_.Turns(0)) Turn();
    }
    if (is_q_) return group_.Store(p_.q_out.At(token_, head_), values_);
    StoreInCache(is_v_ ? p_.v_cache : p_.k_cache);
  }

 private:
  HOSTDEVICE void Normalize(const T* weight, Squares of_head) {
    if (weight == nullptr) return;
    const float inverse_rms = of_head.InverseRms(2 * p_.pairing.pairs, p_.epsilon);
    const PairValues weights = group_.Load(weight);
    PHI_UNROLL
    for (int i = 0; i < kGroupPairs; ++i) {
      values_.first[i] = values_.first[i] * inverse_rms * weights.first[i];
      values_.second[i] = values_.second[i] * inverse_rms * weights.second[i];
    }
  }

  HOSTDEVICE void Turn() {
    const float* row = p_.cos_sin + position_ * 2 * p_.pairing.turning;
    const Eight cos = group_.LoadForEachPair(row);
    const Eight sin = group_.LoadForEachPair(row + p_.pairing.turning);
    group_.Turn({cos, cos}, {sin, sin}, &values_);
  }

  HOSTDEVICE void StoreInCache(const funcs::PagedCache<char>& cache) {
    const int64_t page = slot_ >> p_.page_shift;
    char* head = cache.At(page, slot_ - (page << p_.page_shift), head_);
    if (!p_.is_e4m3) return group_.Store(reinterpret_cast<T*>(head), values_);
    const float scale = cache.ScaleOf(head_);
    PHI_UNROLL
    for (int i = 0; i < kGroupPairs; ++i) {
      values_.first[i] /= scale;
      values_.second[i] /= scale;
    }
    group_.Store(reinterpret_cast<float8_e4m3fn*>(head), values_);
  }

  const CacheAppend<T>& p_;
  PairGroup<kIsAligned> group_;
  int64_t token_;
  bool is_q_;
  bool is_v_;
  int head_;  // among those of q, k or v
  int64_t slot_;
  int64_t position_;
  PairValues values_;
};

}  // namespace phi::rope
