// The Pool of nucleus.h, for one block that has a few tokens in shared memory. Every thread calls
// every method with the same arguments, and gets the same result.
#pragma once

#include "kernels/sampling/logits/rule.h"
#include "phi/primitives/block.cuh"

namespace phi::sampling {

class ListPool {
 public:
  // The pool is the best `k` of the `count` tokens whose keys are given, in any order. A key of 0
  // is padding. It overwrites them. There is a thread for each.
  __device__ ListPool(kps::BlockCollectives& block, uint64_t* keys, int count, int k,
                      LogitWeights weights)
      : block_(block),
        weights_(weights),
        token_(Token::FromKey(OwnKey(keys, count, k))),
        own_mass_(MassOf(token_)),
        prefix_(block.ExclusiveSum(own_mass_)) {}

  __device__ Mass mass() const { return prefix_.total; }
  __device__ Mass MassOf(Token token) const { return sampling::MassOf(weights_(token.value)); }

  __device__ Candidate Find(Mass target) {
    const Mass offset = target - prefix_.before;  // it wraps for threads past the target
    return block_.Broadcast(offset < own_mass_, Candidate{token_, offset});
  }

  __device__ bool Narrow(Token cut, Mass cut_mass, Mass at_least) {
    if (mass() - cut_mass < at_least) return false;
    const Mass own_mass = token_.Precedes(cut) ? own_mass_ : 0;
    const auto prefix = block_.ExclusiveSum(own_mass);
    if (prefix.total < at_least) return false;
    own_mass_ = own_mass;
    prefix_ = prefix;
    return true;
  }

 private:
  // Deals the tokens to the threads by index, with 0 for those outside the best k. Counting what
  // lies ahead of each needs far fewer barriers than sorting.
  __device__ static uint64_t OwnKey(uint64_t* keys, int count, int k) {
    const int lane_bits = 4 * count <= blockDim.x ? 2 : 2 * count <= blockDim.x ? 1 : 0;
    const int lanes = 1 << lane_bits;
    const int entry = threadIdx.x >> lane_bits, lane = threadIdx.x & (lanes - 1);
    const uint64_t mine = entry < count ? keys[entry] : 0;
    uint32_t rank = 0, place = 0;
    if (mine != 0) {
#pragma unroll 4
      for (int i = lane; i < count; i += lanes) {
        rank += keys[i] > mine ? 1 : 0;
        place += (keys[i] & kMaxVocabulary) > (mine & kMaxVocabulary) ? 1 : 0;
      }
    }
    const uint32_t both = kps::WarpReduce(rank << 16 | place, kps::AddFunctor<uint32_t>(), lanes);
    const bool writes = mine != 0 && lane == 0;
    const int tokens = __syncthreads_count(writes);
    if (writes) keys[both & 0xffff] = both >> 16 < k ? mine : 0;
    __syncthreads();
    return threadIdx.x < tokens ? keys[threadIdx.x] : 0;
  }

  kps::BlockCollectives& block_;
  const LogitWeights weights_;
  const Token token_;  // this thread's
  Mass own_mass_;
  kps::BlockCollectives::Prefix prefix_;
};

}  // namespace phi::sampling
