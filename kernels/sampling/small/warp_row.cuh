// A short row that one warp holds in shared memory. Every lane calls every method with the same
// arguments, and gets the same result.
#pragma once

#include "kernels/sampling/common/token.h"
#include "kernels/sampling/passes/log_softmax.cuh"
#include "phi/common/numeric.h"
#include "phi/primitives/bit_mask.h"
#include "phi/primitives/warp.cuh"

namespace phi::sampling {

class WarpRow {
 public:
  // A lane owns this many neighbouring tokens, so one scan lays the row out by index. An odd number
  // keeps the lanes in different banks.
  HOSTDEVICE static int ShareOf(int size) { return numeric::DivUp(size, kps::kWarpSize) | 1; }

  // `values` has room for every lane's share.
  template <typename T>
  __device__ WarpRow(float* values, const T* row, int size)
      : values_(values), size_(size), share_(ShareOf(size)) {
    __syncwarp();
#pragma unroll 8
    for (int i = kps::LaneId(); i < share_ * kps::kWarpSize; i += kps::kWarpSize)
      values[i] = i < size ? static_cast<float>(row[i]) : NAN;
    __syncwarp();
  }

  __device__ void Hide(kps::BitMask mask) const {
    __syncwarp();
#pragma unroll 8
    for (int i = kps::LaneId(); i < size_; i += kps::kWarpSize) {
      if (!mask.Has(i)) values_[i] = NAN;
    }
    __syncwarp();
  }

  // Token i of a lane's share. Past its end, a NaN that is behind every token.
  __device__ Token At(int lane, int i) const {
    return i < share_ ? Token{values_[lane * share_ + i], lane * share_ + i}
                      : Token::LastWithValue(NAN);
  }

  template <typename Visit>
  __device__ void ForEachOwn(Visit visit) const {
    const int first = kps::LaneId() * share_;
#pragma unroll 4
    for (int index = first; index < first + share_; ++index) visit(Token{values_[index], index});
  }

  __device__ float Max() const {
    float max = NAN;
    ForEachOwn([&](Token token) { max = fmaxf(max, token.value); });
    return kps::WarpMax(max);
  }

  __device__ Token Best() const {
    const int index = Token::FromKey(kps::WarpMax(OwnBestKey())).index;
    return {values_[index], index};
  }

  __device__ LogSoftmax LogSoftmaxOf(bool is_wanted, float best) const {
    LogSoftmax log_softmax{is_wanted, best};
    if (!log_softmax.needs_total()) return log_softmax;
    Mass own = 0;
    ForEachOwn([&](Token token) { own += MassOf(log_softmax.Term(token.value)); });
    log_softmax.total = kps::WarpSum(own);
    return log_softmax;
  }

  // The first k of the tokens that precede `cut` precede it, and no others.
  __device__ Token TopKCut(uint32_t k, Token cut, float best) const {
    uint64_t many = cut.Key(), few = Token{best, 0}.Key();
    uint32_t count = CountBefore(cut);
    if (count <= k) return cut;
    // Keys are unique, so the bisection meets one that exactly k exceed.
    for (int step = 0; count != k; ++step) {
      // Halving the values is quicker at first, since half of all keys lie between -2 and 2.
      uint64_t middle =
          Token::LastWithValue(Token::FromKey(many).value / 2 + Token::FromKey(few).value / 2)
              .Key();
      if (step >= 16 || middle <= many || middle >= few) middle = many + (few - many) / 2;
      cut = Token::CutAt(middle);
      count = CountBefore(cut);
      (count > k ? many : few) = middle;
    }
    return cut;
  }

  // Calls write(rank, token) for the best k, each in some lane.
  template <typename Write>
  __device__ void WriteBestFirst(int k, Write write) const {
    uint64_t own_best = OwnBestKey(), unwritten = 0;
    for (int rank = 0; rank < k; ++rank) {
      const uint64_t key = kps::WarpMax(own_best);
      const int place = rank % kps::kWarpSize;
      if (kps::LaneId() == place) unwritten = key;
      if ((place == kps::kWarpSize - 1 || rank == k - 1) && kps::LaneId() <= place)
        write(rank - place + kps::LaneId(), Token::FromKey(unwritten));

      // The whole warp finds the next best of the lane that has given its own.
      const int owner = __ffs(kps::WarpBallot(own_best == key)) - 1;
      uint64_t next = 0;
      for (int i = kps::LaneId(); i < share_; i += kps::kWarpSize) {
        const uint64_t other = At(owner, i).Key();
        if (other < key) next = max(next, other);
      }
      next = kps::WarpMax(next);
      if (kps::LaneId() == owner) own_best = next;
    }
  }

 private:
  __device__ uint64_t OwnBestKey() const {
    uint64_t best = 0;
    ForEachOwn([&](Token token) { best = max(best, token.Key()); });
    return best;
  }

  __device__ uint32_t CountBefore(Token cut) const {
    uint32_t count = 0;
    ForEachOwn([&](Token token) { count += token.Precedes(cut) ? 1 : 0; });
    return kps::WarpSum(count);
  }

  float* values_;  // padded with NaN
  int size_;
  int share_;
};

}  // namespace phi::sampling
