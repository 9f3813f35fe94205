// The pass that lists, in shared memory, the few tokens that can be among a row's top k.
#pragma once

#include <climits>

#include "kernels/sampling/common/radix_select.cuh"
#include "kernels/sampling/logits/log_softmax.cuh"
#include "kernels/sampling/logits/max_pass.cuh"

namespace phi::sampling {

template <typename T>
class TopKList {
 public:
  struct Shortlist {
    uint64_t* keys;
    int length;
  };

  __device__ TopKList(const LogitRow<T>& logits, const Maxima& maxima, int k, Token cut)
      : logits_(logits), maxima_(maxima), k_(k), cut_(cut) {}

  // The top k precede it.
  __device__ Token cut() const { return cut_; }
  // How many tokens do, after Collect.
  __device__ int count() const { return count_; }
  __device__ bool has_them_all() const { return count_ <= kMostListed; }

  // Moves the cut until the tokens before it are few enough to list, or are the top k alone. The
  // first try, at `least`, is nearly always right for a k of up to 1000. Bisection does the rest.
  __device__ void Collect(float least, LogSoftmax* log_softmax) {
    uint64_t many = Token{least, cut_.index}.Key(), few = Token{maxima_.best, 0}.Key();
    uint64_t key = many;
    bool sums_terms = log_softmax->is_wanted;
#pragma unroll 1
    for (int step = 0;; ++step) {
      cut_ = Token::CutAt(key);
      count_ = ListBeforeCut(sums_terms, log_softmax);
      sums_terms = false;
      if (count_ <= max(k_, kMostListed) && (count_ >= k_ || step == 0)) return;
      (count_ > k_ ? many : few) = key;
      if (few - many <= 1) return;  // only if the row changed during the call
      // Halving the values is quicker at first, since half of all keys lie between -2 and 2.
      key = Token::LastWithValue(Token::FromKey(many).value / 2 + Token::FromKey(few).value / 2)
                .Key();
      if (step >= 16 || key <= many || key >= few) key = many + (few - many) / 2;
    }
  }

  // If it has_them_all: gives the whole list to the first `receivers` blocks. Any others must then
  // exit.
  __device__ void Join(int receivers) {
    kps::Team& team = logits_.row.team;
    uint64_t* list = logits_.storage.list;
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
    LogitStorage& storage = logits_.storage;
    if (JoinedLength() <= blockDim.x) return {storage.list, JoinedLength()};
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
  // Counts those tokens, and lists them in each block as far as there is room.
  __device__ int ListBeforeCut(bool sums_terms, LogSoftmax* log_softmax) {
    LogitStorage& storage = logits_.storage;
    __syncthreads();
    if (threadIdx.x == 0) storage.list[0] = storage.listed = 0;
    __syncthreads();
    Mass terms = 0;
    logits_.row.ForEachOwnSpanBackwards([&](int span, int turn) {
      if (maxima_.OfOwnSpan(turn) >= cut_.value) ListSpan(span);
      if (!sums_terms) return;
      terms += logits_.template WarpSum<1>(span, [&](auto& sums, float value, int /*first*/) {
        sums[0].Add(log_softmax->Term(value));
      })[0];
    });
    terms = logits_.SumOfWarps(terms);
    const auto of_blocks = logits_.Exchange({{terms, storage.listed}});
    if (sums_terms) log_softmax->total = kps::WarpSum(of_blocks[0]);
    const auto count = static_cast<uint32_t>(of_blocks[1]);
    part_of_block_ = kps::LaneId() < kps::Team::size() ? max(count, 1U) : 0;
    return static_cast<int>(kps::WarpSum(count));
  }

  __device__ void ListSpan(int span) {
    const kps::VectorRow<T>& values = logits_.row.values;
    logits_.ForEachTile(span, [&](int tile) {
      const auto picks = values.template WarpPick<kTileDepth<T>>(
          tile, [&](float value) { return value >= cut_.value; });
      values.ForEach(picks, [&](float value, int index) {
        if (!Token{value, index}.Precedes(cut_)) return;
        const uint32_t slot = atomicAdd(&logits_.storage.listed, 1);
        if (slot < kListSize) logits_.storage.list[slot] = Token{value, index}.Key();
      });
    });
  }

  __device__ int JoinedLength() const { return static_cast<int>(kps::WarpSum(part_of_block_)); }

  template <typename Visit>
  __device__ void ForEachListed(uint64_t bound, Visit visit) const {
    const uint64_t* list = logits_.storage.list;
    const int length = JoinedLength();
    for (int i = threadIdx.x; i < length; i += blockDim.x) {
      if (list[i] >= bound) visit(list[i]);
    }
  }

  // A key that from k to `most` of the list reach.
  __device__ uint64_t Select(int most) {
    const int bits = 64 - __clzll(Token{maxima_.best, 0}.Key() - cut_.Key());
    return RadixSelect(logits_.row.block, logits_.storage.digit_counts, cut_.Key(), bits, k_, most,
                       [&](uint64_t bound, auto visit) { ForEachListed(bound, visit); });
  }

  const LogitRow<T>& logits_;
  const Maxima& maxima_;
  const int k_;
  Token cut_;
  int count_ = INT_MAX;
  uint32_t part_of_block_ = 0;  // in lane i, the length of block i's list
};

}  // namespace phi::sampling
