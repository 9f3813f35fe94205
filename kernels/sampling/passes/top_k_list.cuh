// The pass that lists, in shared memory, the few tokens that can be among a row's top k.
#pragma once

#include "kernels/sampling/passes/kth_range.cuh"
#include "kernels/sampling/passes/log_softmax.cuh"
#include "kernels/sampling/passes/radix_select.cuh"

namespace phi::sampling {

template <typename Values>
class TopKList {
 public:
  struct Shortlist {
    uint64_t* keys;
    int length;
  };

  // Of the tokens that reach `least`.
  __device__ TopKList(const RowPasses<Values>& passes, const Maxima& maxima, int k, float least)
      : passes_(passes), maxima_(maxima), k_(k), cut_(Token::LastWithValue(least)) {}

  // The top k precede it.
  __device__ Token cut() const { return cut_; }
  // These hold after Collect.
  __device__ int count() const { return count_; }
  __device__ bool has_all_before_cut() const { return has_all_before_cut_; }
  __device__ bool has_more_than_top_k() const { return count_ > k_; }

  // Moves the cut until the tokens before it are few enough to list. For a k past kMaxTopK, it may
  // list only those around the k-th, or none if the cut is exact already. For a k of 0, it only
  // sums the log-softmax.
  __device__ void Collect(LogSoftmax* log_softmax) {
    const float least = fmaxf(cut_.value, maxima_.top_k_bound);
    // The first bound is nearly always close enough for a k of up to 1500.
    has_all_before_cut_ = k_ <= kMostListed;
    cut_.value = k_ > 0 && has_all_before_cut_ ? least : NAN;  // no token precedes a NaN
    // One call of ListBeforeCut serves both tries, since each is a long stretch of GPU code.
#pragma unroll 1
    for (bool is_first = true;; is_first = false) {
      count_ = ListBeforeCut(is_first && log_softmax->needs_total(), log_softmax);
      if (!is_first || (has_all_before_cut_ && count_ <= kMostListed)) break;

      has_all_before_cut_ = k_ <= kMaxTopK;
      const KthRange range = KthFinder(passes_, maxima_, k_).Find(least, has_all_before_cut_);
      cut_ = Token::CutAt(range.low);
      if (has_all_before_cut_) continue;
      count_ = 0;
      if (range.through <= k_) break;
      k_ -= static_cast<int>(range.above);
      highest_ = range.high;
    }
    if (count_ <= kMostListed) return;
    // The row changed during the call. Any list that fits will do.
    count_ = 0;
    part_of_block_ = min(part_of_block_, 1U);
  }

  // Gives the whole list to the first `receivers` blocks. Any others must then
  // exit.
  __device__ void Join(int receivers) {
    kps::Team& team = passes_.row.team;
    uint64_t* list = passes_.storage.list;
    const int own = kps::WarpBroadcast(part_of_block_, team.rank());
    const int lower = kps::WarpSum(kps::LaneId() < team.rank() ? part_of_block_ : 0);
    for (int to = 0; to < receivers; ++to) {
      // A receiver's own part stays first.
      const int first = lower + (to > team.rank() ? kps::WarpBroadcast(part_of_block_, to) : 0);
      for (int i = threadIdx.x; i < own && to != team.rank(); i += blockDim.x)
        team.Send(to, &list[first + i], list[i]);
    }
    if (team.rank() < receivers) team.Receive(JoinedLength() - own, sizeof(uint64_t));
  }

  // After Join: moves the cut so that only the top k precede it.
  __device__ void CutToK() { cut_ = Token::CutAt(Select(k_) - 1); }

  // After Join: the whole list, and perhaps padding.
  __device__ Shortlist Joined() const { return {passes_.storage.list, JoinedLength()}; }

  // After Join: at most one key for each thread, among them the top k, and perhaps padding.
  __device__ Shortlist Shorten() {
    PassStorage& storage = passes_.storage;
    if (JoinedLength() <= blockDim.x) return Joined();
    const uint64_t bound = count_ > blockDim.x ? Select(blockDim.x) : 1;
    __syncthreads();
    if (threadIdx.x == 0) storage.listed = 0;
    __syncthreads();
    ForEachListed(bound,
                  [&](uint64_t key) { storage.shortlist[atomicAdd(&storage.listed, 1)] = key; });
    __syncthreads();
    return {storage.shortlist, static_cast<int>(storage.listed)};
  }

 private:
  // Lists those tokens in each block. The count is exact if they fit.
  __device__ int ListBeforeCut(bool sums_terms, LogSoftmax* log_softmax) {
    PassStorage& storage = passes_.storage;
    __syncthreads();
    if (threadIdx.x == 0) storage.list[0] = storage.listed = 0;
    __syncthreads();
    Mass terms = 0;
    bool is_full = false;
    passes_.row.ForEachOwnSpanBackwards([&](int span, int turn) {
      const Token first{maxima_.OfOwnSpan(turn),
                        passes_.row.values.FirstIndex(passes_.row.Begin(span))};
      if (first.Precedes(cut_)) ListSpan(span, &is_full);
      if (!sums_terms) return;
      terms += passes_.template WarpSum<1>(span, [&](auto& sums, float, int, float unmasked) {
        sums[0].Add(log_softmax->Term(unmasked));
      })[0];
    });
    terms = passes_.SumOfWarps(terms);
    const auto of_blocks = passes_.Exchange({{terms, storage.listed}});
    if (sums_terms) log_softmax->total = kps::WarpSum(of_blocks[0]);
    const auto count = static_cast<uint32_t>(of_blocks[1]);
    part_of_block_ = kps::LaneId() < kps::Team::size() ? max(count, 1U) : 0;
    return static_cast<int>(kps::WarpSum(count));
  }

  __device__ void ListSpan(int span, bool* is_full) {
    const Values& values = passes_.row.values;
    passes_.ForEachTile(span, [&](int tile) {
      auto picks = values.template WarpPick<kTileDepth<Values>>(
          tile, [&](float value) { return value >= cut_.value; });
      if (*is_full) picks.places = 0;
      values.ForEach(picks, [&](float value, int index) {
        const Token token{value, index};
        if (!token.Precedes(cut_) || token.Key() > highest_) return;
        const uint32_t slot = atomicAdd(&passes_.storage.listed, 1);
        *is_full = slot >= kListSize;
        if (!*is_full) passes_.storage.list[slot] = token.Key();
      });
    });
  }

  __device__ int JoinedLength() const { return static_cast<int>(kps::WarpSum(part_of_block_)); }

  template <typename Visit>
  __device__ void ForEachListed(uint64_t bound, Visit visit) const {
    const uint64_t* list = passes_.storage.list;
    const int length = JoinedLength();
    for (int i = threadIdx.x; i < length; i += blockDim.x) {
      if (list[i] >= bound) visit(list[i]);
    }
  }

  // A key that from k to `most` of the list reach.
  __device__ uint64_t Select(int most) {
    const int bits = 64 - __clzll(min(highest_, Token{maxima_.best, 0}.Key()) - cut_.Key());
    return RadixSelect(passes_.row.block, passes_.storage.digit_counts, cut_.Key(), bits, k_, most,
                       [&](uint64_t bound, auto visit) { ForEachListed(bound, visit); });
  }

  const RowPasses<Values>& passes_;
  const Maxima& maxima_;
  int k_;  // of the list's tokens
  Token cut_;
  uint64_t highest_ = UINT64_MAX;  // tokens with larger keys are left out
  bool has_all_before_cut_ = false;
  int count_ = 0;
  uint32_t part_of_block_ = 0;  // in lane i, the length of block i's list
};

}  // namespace phi::sampling
