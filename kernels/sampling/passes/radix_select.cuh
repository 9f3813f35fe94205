#pragma once

#include "phi/primitives/block.cuh"

namespace phi::sampling {

// A lower bound that from `k` to `most` of some distinct keys reach. At least k reach `bound`, and
// none exceeds it by 2^bits or more. Every thread of the block calls it. Between them, their calls
// of for_each_from(bound, visit) must visit each key from that bound up.
template <int kBins, typename ForEachFrom>
__device__ uint64_t RadixSelect(kps::BlockCollectives& block, uint32_t (&counts)[kBins],
                                uint64_t bound, int bits, uint32_t k, uint32_t most,
                                ForEachFrom for_each_from) {
  // Thread 0 has the top digits.
  const int share = numeric::DivUp(kBins, blockDim.x);
  const int top = kBins - 1 - threadIdx.x * share;
  const int bottom = max(top - share + 1, 0);
  // The k-th key lies in the bin [bound, bound + 2^shift).
  struct Bin {
    uint64_t bound;
    uint32_t above;    // keys past the bin
    uint32_t through;  // those, and the bin's own
  } bin{bound, 0, UINT32_MAX};
  for (int shift = bits; bin.through > most && shift > 0;) {
    const int outer_shift = shift;
    shift = max(shift - kps::Log2(kBins), 0);
    for (int i = threadIdx.x; i < kBins; i += blockDim.x) counts[i] = 0;
    __syncthreads();
    for_each_from(bin.bound, [&](uint64_t key) {
      const uint64_t excess = key - bin.bound;
      if (excess >> outer_shift == 0) atomicAdd(&counts[excess >> shift], 1);
    });
    __syncthreads();

    uint32_t mine = 0;
    for (int digit = top; digit >= bottom; --digit) mine += counts[digit];
    uint32_t above = bin.above + block.ExclusiveSum(mine).before;
    Bin next{};
    for (int digit = top; digit >= bottom; --digit) {
      const uint32_t through = above + counts[digit];
      if (above < k && k <= through)
        next = {bin.bound + (static_cast<uint64_t>(digit) << shift), above, through};
      above = through;
    }
    bin = block.Broadcast(next.through != 0, next);
  }
  return bin.bound;
}

}  // namespace phi::sampling
