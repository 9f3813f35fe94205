// The Pool of nucleus.h, for one block that has a few tokens in shared memory. Every thread calls
// every method with the same arguments, and gets the same result.
#pragma once

#include "kernels/sampling/logits.h"
#include "phi/primitives/block.cuh"

namespace phi::sampling {

class ListPool {
 public:
  // The pool is the best `k` of the `count` tokens whose keys are given, in any order. A key of 0
  // is padding. It overwrites them.
  __device__ ListPool(kps::BlockCollectives& block, uint64_t* keys, int count, int k,
                      LogitWeights weights)
      : block_(block), entries_(keys), weights_(weights) {
    if (count > k) Sort(count);
    count = min(count, k);
    // With the index on top, a second sort lays the tokens out by index.
    for (int i = threadIdx.x; i < count; i += blockDim.x)
      entries_[i] = entries_[i] << (64 - kIndexBits) | entries_[i] >> kIndexBits;
    Sort(count);
    const int share = numeric::DivUp(count, blockDim.x);
    begin_ = threadIdx.x * share;
    end_ = min(begin_ + share, count);
    Narrow(Token::LastWithValue(-INFINITY), 0, 0);
  }

  __device__ Mass mass() const { return prefix_.total; }
  __device__ Mass MassOf(Token token) const { return sampling::MassOf(weights_(token.value)); }

  __device__ Candidate Find(Mass target) {
    Candidate found{};
    Mass offset = target - prefix_.before;  // it wraps for threads past the target
    const bool is_mine = offset < own_mass_;
    for (int i = begin_; is_mine && i < end_; ++i) {
      const Mass mass = MassIfBefore(i, cut_);
      if (offset < mass) found = {TokenAt(i), offset};
      offset -= mass;
    }
    return block_.Broadcast(is_mine, found);
  }

  __device__ bool Narrow(Token cut, Mass cut_mass, Mass at_least) {
    if (mass() - cut_mass < at_least) return false;
    Mass own_mass = 0;
    for (int i = begin_; i < end_; ++i) own_mass += MassIfBefore(i, cut);
    const auto prefix = block_.ExclusiveSum(own_mass);
    if (prefix.total < at_least) return false;
    cut_ = cut;
    own_mass_ = own_mass;
    prefix_ = prefix;
    return true;
  }

 private:
  // Descending. With a thread for each entry, counting those ahead needs far fewer barriers.
  __device__ void Sort(int count) {
    if (count > blockDim.x) return kps::BlockSortDescending(entries_, count);
    __syncthreads();
    const bool has_entry = threadIdx.x < count;
    const uint64_t mine = has_entry ? entries_[threadIdx.x] : 0;
    int ahead = 0;
    if (mine != 0) {
#pragma unroll 8
      for (int i = 0; i < count; ++i) ahead += entries_[i] > mine;
    }
    __syncthreads();
    if (has_entry) entries_[threadIdx.x] = 0;
    __syncthreads();
    if (mine != 0) entries_[ahead] = mine;
    __syncthreads();
  }

  __device__ Token TokenAt(int i) const {
    return Token::FromKey(entries_[i] << kIndexBits | entries_[i] >> (64 - kIndexBits));
  }
  __device__ Mass MassIfBefore(int i, Token cut) const {
    const Token token = TokenAt(i);
    return sampling::MassOf(weights_(token.value, token.Precedes(cut)));
  }

  kps::BlockCollectives& block_;
  uint64_t* entries_;
  const LogitWeights weights_;
  int begin_;  // of this thread's entries
  int end_;
  Token cut_;
  Mass own_mass_;
  kps::BlockCollectives::Prefix prefix_{};
};

}  // namespace phi::sampling
