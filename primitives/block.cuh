// Block collectives. Every thread of the block must call each, and every thread gets the result.
#pragma once

#include <cstdint>

#include "phi/primitives/warp.cuh"

namespace phi::kps {

// Each collective costs one barrier. They alternate between two buffers, so a call may follow
// another at once: a buffer is written again only after the barrier of the call in between.
class BlockCollectives {
 public:
  // Declare it __shared__. It needs no initialisation.
  struct Storage {
    alignas(16) uint64_t words[2][kWarpSize];
  };

  struct Prefix {
    uint64_t before;  // the sum over the lower threads
    uint64_t total;
  };

  __device__ explicit BlockCollectives(Storage& storage) : storage_(storage) {}

  __device__ uint64_t Max(uint64_t value) {
    const uint64_t* partials = Post(WarpMax(value));
    __syncthreads();
    return WarpMax(Collect(partials, WarpCount()));
  }

  __device__ uint64_t Sum(uint64_t value) {
    const uint64_t* partials = Post(WarpSum(value));
    __syncthreads();
    return WarpSum(Collect(partials, WarpCount()));
  }

  __device__ Prefix ExclusiveSum(uint64_t value) {
    const uint64_t inclusive = WarpInclusiveSum(value);
    const uint64_t* partials = Post(inclusive);
    __syncthreads();
    return {WarpSum(Collect(partials, WarpId())) + inclusive - value,
            WarpSum(Collect(partials, WarpCount()))};
  }

  // The `value` of the one thread whose `is_source` is true.
  template <typename T>
  __device__ T Broadcast(bool is_source, const T& value) {
    static_assert(sizeof(T) <= sizeof(Storage) / 2 && alignof(T) <= alignof(Storage));
    T* slot = reinterpret_cast<T*>(NextBuffer());
    if (is_source) *slot = value;
    __syncthreads();
    return *slot;
  }

 private:
  __device__ uint64_t* NextBuffer() {
    buffer_ ^= 1;
    return storage_.words[buffer_];
  }

  // Stores the last lane's value as its warp's.
  __device__ const uint64_t* Post(uint64_t value) {
    uint64_t* partials = NextBuffer();
    if (LaneId() == kWarpSize - 1) partials[WarpId()] = value;
    return partials;
  }

  __device__ static uint64_t Collect(const uint64_t* partials, int warps) {
    return LaneId() < warps ? partials[LaneId()] : 0;
  }

  Storage& storage_;
  int buffer_ = 0;
};

// Sorts `count` keys in shared memory, largest first, with a bitonic network. `count` is a power
// of two. It begins and ends with a barrier.
template <typename Key>
__device__ void BlockSortDescending(Key* keys, uint32_t count) {
  __syncthreads();
  for (uint32_t run = 2; run <= count; run *= 2) {
    for (uint32_t distance = run / 2; distance > 0; distance /= 2) {
      for (uint32_t pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
        const uint32_t first = 2 * pair - (pair & (distance - 1));
        const Key a = keys[first];
        const Key b = keys[first + distance];
        if ((a < b) == ((first & run) == 0)) {
          keys[first] = b;
          keys[first + distance] = a;
        }
      }
      __syncthreads();
    }
  }
}

}  // namespace phi::kps
