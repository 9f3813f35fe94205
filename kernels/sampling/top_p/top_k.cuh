// The k best tokens of each row, a block per row. It finds a lower bound that at least k tokens
// reach, and so few more that they can be sorted in shared memory. One cheap pass usually gives
// such a bound. Otherwise radix selection does, in at most five more, since every token's key is
// unique.
#pragma once

#include "kernels/sampling/common/radix_select.cuh"
#include "kernels/sampling/top_p/top_p_sampling_call.h"
#include "phi/primitives/block.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/vector_row.cuh"

namespace phi::sampling {

inline constexpr int kTopKThreads = 1024;
static_assert(kTopKThreads >= kMaxTopK);

template <typename T>
class BlockTopK {
  static constexpr int kBins = 1 << 12;
  static constexpr uint32_t kMaxSorted = 2 * kMaxTopK;

 public:
  struct Storage {
    kps::BlockCollectives::Storage block;
    uint64_t keys[kMaxSorted];
    uint32_t counts[kBins];
    uint32_t gathered;
  };

  __device__ BlockTopK(Storage& storage, const T* row, int size, int k)
      : storage_(storage), block_(storage.block), row_(row, size, T(NAN)), k_(k) {}

  // Returns the keys, best first.
  __device__ const uint64_t* Select() {
    const uint64_t rough_bound = RoughBound();
    uint32_t count = Gather(rough_bound);
    if (count > kMaxSorted) {
      count =
          Gather(RadixSelect(block_, storage_.counts, rough_bound, Token::kKeyBits, k_, kMaxSorted,
                             [&](uint64_t bound, auto visit) { ForEachKeyFrom(bound, visit); }));
    }
    // The atomics decided only where each key starts; the sort decides where it ends.
    kps::BlockSortDescending(storage_.keys, min(1U << (32 - __clz(count - 1)), kMaxSorted));
    return storage_.keys;
  }

 private:
  static constexpr int kTileDepth = 32 / kps::VectorRow<T>::kWidth;

  template <typename Visit>
  __device__ void ForEachTile(Visit visit) const {
    for (int tile = kps::WarpId() * kTileDepth * kps::kWarpSize; tile < row_.vector_count();
         tile += kTileDepth * kTopKThreads) {
      visit(tile);
    }
  }

  template <typename Visit>
  __device__ void ForEachKeyFrom(uint64_t bound, Visit visit) const {
    const float bound_value = Token::FromKey(bound).value;
    ForEachTile([&](int tile) {
      row_.template WarpForEachIndexed<kTileDepth>(tile, [&](float value, int index) {
        if (value < bound_value) return;
        const uint64_t key = Token{value, index}.Key();
        if (key >= bound) visit(key);
      });
    });
  }

  // The k-th largest of the threads' own maxima.
  __device__ uint64_t RoughBound() {
    float max = NAN;
    ForEachTile([&](int tile) {
      row_.template WarpForEach<kTileDepth>(tile,
                                            [&](float value, int) { max = fmaxf(max, value); });
    });
    uint32_t* maxima = storage_.counts;
    maxima[threadIdx.x] = kps::OrderKey(max);
    kps::BlockSortDescending(maxima, kTopKThreads);
    return uint64_t{maxima[k_ - 1]} << kIndexBits;
  }

  // Stores the keys that reach `bound`, padded with 0, and counts them, even if they do not fit.
  __device__ uint32_t Gather(uint64_t bound) {
    for (int i = threadIdx.x; i < kMaxSorted; i += kTopKThreads) storage_.keys[i] = 0;
    if (threadIdx.x == 0) storage_.gathered = 0;
    __syncthreads();
    ForEachKeyFrom(bound, [&](uint64_t key) {
      const uint32_t slot = atomicAdd(&storage_.gathered, 1);
      if (slot < kMaxSorted) storage_.keys[slot] = key;
    });
    __syncthreads();
    return storage_.gathered;
  }

  Storage& storage_;
  kps::BlockCollectives block_;
  const kps::VectorRow<T> row_;
  const uint32_t k_;
};

template <typename T>
__global__ __launch_bounds__(kTopKThreads) void TopKRows(const TopKCall<T> call) {
  __shared__ typename BlockTopK<T>::Storage storage;
  kps::WaitForPriorKernel();
  const uint64_t* keys =
      BlockTopK<T>(storage, call.x[blockIdx.x], call.x.vocabulary, call.k).Select();
  if (threadIdx.x < call.k) call.Write(blockIdx.x, threadIdx.x, keys[threadIdx.x]);
}

}  // namespace phi::sampling
