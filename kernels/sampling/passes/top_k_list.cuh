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
    cut_.value = k_ > 0 && has_all_before_cut_ ? least : NAN;  // no token reaches a NaN
    ListReachingCut(log_softmax);
    if (has_all_before_cut_ && count_ <= kMostListed) return;

    has_all_before_cut_ = k_ <= kMaxTopK;
    const KthRange range = KthFinder(passes_, maxima_, k_).Find(least, has_all_before_cut_);
    cut_ = Token::CutAt(range.low);
    count_ = 0;
    if (!has_all_before_cut_) {
      if (range.through <= k_) return;
      k_ -= static_cast<int>(range.above);
    }
    ListBeforeCut(has_all_before_cut_ ? UINT64_MAX : range.high);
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

  // After Join: at most one key for each thread, among them the top k, and perhaps padding.
  __device__ Shortlist Shorten() {
    PassStorage& storage = passes_.storage;
    if (JoinedLength() <= blockDim.x) return {storage.list, JoinedLength()};
    const uint64_t bound = count_ > blockDim.x ? Select(blockDim.x) : 1;
    __syncthreads();
    if (threadIdx.x == 0) storage.listed = 0;
    __syncthreads();
    ForEachListed(
        bound, [&](uint64_t key) { passes_.row.shortlist()[atomicAdd(&storage.listed, 1)] = key; });
    __syncthreads();
    return {passes_.row.shortlist(), static_cast<int>(storage.listed)};
  }

  // In place of Join: each block sorts its own part, and calls visit(rank in the list, key) for the
  // keys of that part.
  template <typename Visit>
  __device__ void RankOwnPart(Visit visit) {
    const kps::Team& team = passes_.row.team;
    const uint64_t* list = passes_.storage.list;
    const int own = kps::WarpBroadcast(part_of_block_, team.rank());
    kps::BlockSortDescending(passes_.storage.list, own);
    Join(team.size());
    for (int first = kps::WarpId() * kps::kWarpSize; first < own; first += blockDim.x) {
      int rank = first + kps::LaneId();
      const uint64_t key = rank < own ? list[rank] : 0;
      const uint64_t* part = list + own;
      for (int block = 0; block < team.size(); ++block) {
        if (block == team.rank()) continue;
        const int length = kps::WarpBroadcast(part_of_block_, block);
        rank += CountAbove(part, length, key);
        part += length;
      }
      if (key != 0) visit(rank, key);
    }
  }

 private:
  static constexpr int kDepth = kTileDepth<Values>;

  // The keys are sorted, and there is at least one.
  __device__ static int CountAbove(const uint64_t* keys, int length, uint64_t key) {
    int count = 0;
    for (int step = 1 << kps::Log2(length); step > 0; step /= 2)
      count += count + step <= length && keys[count + step - 1] > key ? step : 0;
    return count;
  }

  // The first try, whose cut is after all the tokens of its value.
  __device__ void ListReachingCut(LogSoftmax* log_softmax) {
    PassStorage& storage = passes_.storage;
    const Values& values = passes_.row.values;
    ClearList();
    Mass terms = 0;
    passes_.row.ForEachOwnSpanBackwards([&](int span, int turn) {
      if (maxima_.OfOwnSpan(turn) >= cut_.value) {
        passes_.ForEachTile(span, [&](int tile) {
          auto picks = values.template WarpPick<kDepth>(
              tile, [&](float value) { return value >= cut_.value; });
          const uint32_t count = picks.count();
          uint32_t slot = count > 0 ? atomicAdd(&storage.listed, count) : 0;
          if (slot + count > kListSize) picks = {0, 0, -1};
          values.ForEach(picks, [&](float value, int index) {
            storage.list[slot++] = Token{value, index}.Key();
          });
        });
      }
      if (!log_softmax->needs_total()) return;
      terms += WarpSumVectors<1, kps::Reuse::kLast>(
          values.Unmasked(), passes_.row.Begin(span), passes_.row.Begin(span + 1),
          [&](auto& sums, float value, int, float) { sums[0].Add(log_softmax->Term(value)); })[0];
    });
    log_softmax->total = ShareCounts(terms);
  }

  // Leaving out the keys above `highest`.
  __device__ void ListBeforeCut(uint64_t highest) {
    const Values& values = passes_.row.values;
    ClearList();
    passes_.row.ForEachOwnSpanBackwards([&](int span, int turn) {
      const int first_index = values.FirstIndex(passes_.row.Begin(span));
      if (!Token{maxima_.OfOwnSpan(turn), first_index}.Precedes(cut_)) return;
      passes_.ForEachTile(span, [&](int tile) {
        const float most = Token::FromKey(highest).value;  // NaN if there is no limit
        const auto picks = values.template WarpPick<kDepth>(
            tile, [&](float value) { return value >= cut_.value && !(value > most); });
        values.ForEach(picks, [&](float value, int index) {
          const Token token{value, index};
          if (!token.Precedes(cut_) || token.Key() > highest) return;
          const uint32_t slot = atomicAdd(&passes_.storage.listed, 1);
          if (slot < kListSize) passes_.storage.list[slot] = token.Key();
        });
      });
    });
    ShareCounts(0);
  }

  __device__ void ClearList() const {
    __syncthreads();
    if (threadIdx.x == 0) passes_.storage.list[0] = passes_.storage.listed = 0;
    __syncthreads();
  }

  // Ends a listing, with an exchange. Returns the team's total of each warp's `terms`.
  __device__ Mass ShareCounts(Mass terms) {
    terms = passes_.SumOfWarps(terms);
    const auto of_blocks = passes_.Exchange({{terms, passes_.storage.listed}});
    const auto count = static_cast<uint32_t>(of_blocks[1]);
    part_of_block_ = kps::LaneId() < kps::Team::size() ? max(count, 1U) : 0;
    count_ = static_cast<int>(kps::WarpSum(count));
    return kps::WarpSum(of_blocks[0]);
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
    const int bits = 64 - __clzll(Token{maxima_.best, 0}.Key() - cut_.Key());
    return RadixSelect(passes_.row.block, passes_.storage.digit_counts, cut_.Key(), bits, k_, most,
                       [&](uint64_t bound, auto visit) { ForEachListed(bound, visit); });
  }

  const RowPasses<Values>& passes_;
  const Maxima& maxima_;
  int k_;  // of the list's tokens
  Token cut_;
  bool has_all_before_cut_ = false;
  int count_ = 0;
  uint32_t part_of_block_ = 0;  // in lane i, the length of block i's list
};

}  // namespace phi::sampling
