// Block collectives. Every thread of the block must call each, and every thread gets the result.
// CUB's need the block's size when they are compiled, which these do not.
//
// Internal names: BlockSortDescending, kMaxBlockThreads.
#pragma once

#include <cstdint>

#include "phi/primitives/warp.cuh"

namespace phi::kps {

inline constexpr int kMaxBlockThreads = 1024;

// They run along threadIdx.x, for each threadIdx.y on its own, over values of up to 16 bytes. A row
// is a whole number of warps.
//
// Each costs one barrier. They alternate between two buffers, so a call may follow another at once:
// a buffer is written again only after the barrier of the call in between.
class BlockCollectives {
 public:
  static constexpr int kBufferBytes = kWarpSize * 32;

  // Declare it __shared__. It needs no initialisation.
  struct Storage {
    alignas(16) unsigned char buffers[2][kBufferBytes];
  };

  template <typename T>
  struct Scan {
    T inclusive;
    T total;
  };

  struct Prefix {
    uint64_t before;  // the sum over the lower threads
    uint64_t total;
  };

  __device__ explicit BlockCollectives(Storage& storage) : storage_(storage) {}

  // The reducer is commutative, and its initial() an identity. Value i of thread t is leaf
  // i * blockDim.x + t of a perfect binary tree, so the result does not depend on how the leaves
  // are shared out. A row has at most kMostWarps, a power of two, and the block twice that.
  template <int kMostWarps, typename T, int N, typename Reducer>
  __device__ T ReduceAll(const T (&values)[N], Reducer reducer) {
    constexpr int kMostPartials = N * kMostWarps;
    static_assert(kMostPartials <= 2 * kWarpSize && 2 * kMostPartials * sizeof(T) <= kBufferBytes);
    const int count = N * WarpCount();
    T* partials = NextBuffer<T>() + threadIdx.y * count;
    T of_warp[N];
#pragma unroll
    for (int i = 0; i < N; ++i) of_warp[i] = WarpReduce(values[i], reducer);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (LaneId() == 0) partials[i * WarpCount() + WarpId()] = of_warp[i];
    }
    __syncthreads();
    const auto partial = [&](int i) { return i < count ? partials[i] : reducer.initial(); };
    if constexpr (kMostPartials > kWarpSize) {
      return WarpReduce(reducer(partial(2 * LaneId()), partial(2 * LaneId() + 1)), reducer);
    } else {
      return WarpReduce(partial(LaneId() % kMostPartials), reducer, kMostPartials);
    }
  }

  template <typename T, typename Reducer>
  __device__ T Reduce(const T& value, Reducer reducer) {
    const T values[] = {value};
    return ReduceAll<kWarpSize>(values, reducer);
  }

  template <typename T>
  __device__ T Sum(T value) {
    return Reduce(value, AddFunctor<T>());
  }
  template <typename T>
  __device__ T Max(T value) {
    return Reduce(value, MaxFunctor<T>());
  }

  // By op(later, earlier). A block of one row may end in a partial warp.
  template <typename T, typename Op>
  __device__ Scan<T> InclusiveScan(T value, Op op) {
    const int warps = numeric::DivUp(blockDim.x, kWarpSize);
    const int missing = WarpId() + 1 == warps ? warps * kWarpSize - blockDim.x : 0;
    value = WarpInclusiveScan(value, op, kAllLanes >> missing);
    const T* partials = Share(value, warps, kWarpSize - 1 - missing);
    T total = partials[0];
    for (int warp = 1; warp < warps; ++warp) {
      if (warp == WarpId()) value = op(value, total);
      total = op(partials[warp], total);
    }
    return {value, total};
  }

  // Integer sums may be taken in any order, so this scan has no serial part.
  __device__ Prefix ExclusiveSum(uint64_t value) {
    const uint64_t inclusive = WarpInclusiveSum(value);
    const uint64_t* partials = Share(inclusive, WarpCount());
    const auto sum_of_first = [&](int warps) {
      return WarpSum(LaneId() < warps ? partials[LaneId()] : 0);
    };
    return {sum_of_first(WarpId()) + inclusive - value, sum_of_first(WarpCount())};
  }

  // The `value` of the row's one thread whose `is_source` is true.
  template <typename T>
  __device__ T Broadcast(bool is_source, const T& value) {
    T* slot = NextBuffer<T>() + threadIdx.y;
    if (is_source) *slot = value;
    __syncthreads();
    return *slot;
  }

 private:
  template <typename T>
  __device__ T* NextBuffer() {
    static_assert(sizeof(T) <= 16, "A block collective takes values of up to 16 bytes");
    buffer_ ^= 1;
    return reinterpret_cast<T*>(storage_.buffers[buffer_]);
  }

  // One lane's value from each of the row's warps.
  template <typename T>
  __device__ const T* Share(T value, int warps, int lane = kWarpSize - 1) {
    T* partials = NextBuffer<T>() + threadIdx.y * warps;
    if (LaneId() == lane) partials[WarpId()] = value;
    __syncthreads();
    return partials;
  }

  Storage& storage_;
  int buffer_ = 0;
};

// Sorts any number of keys in shared memory with a bitonic network, so that none comes `before` the
// one ahead of it. It is not stable. The block has one row. It begins and ends with a barrier.
template <typename Key, typename Before>
__device__ void BlockSort(Key* keys, uint32_t count, Before before) {
  const uint32_t pairs = count > 1 ? 1U << Log2(count - 1) : 0;  // as if it were padded
  __syncthreads();
  for (uint32_t half = 1; half <= pairs; half *= 2) {
    for (uint32_t distance = half; distance > 0; distance /= 2) {
      // Mirroring a merge's first step makes every comparison point the same way, so a partner past
      // the end can be skipped as if it were the last key.
      const uint32_t partner_bits = distance == half ? 2 * half - 1 : distance;
      for (uint32_t pair = threadIdx.x; pair < pairs; pair += blockDim.x) {
        const uint32_t first = 2 * pair - (pair & (distance - 1));
        const uint32_t second = first ^ partner_bits;
        if (second >= count) continue;
        const Key a = keys[first];
        const Key b = keys[second];
        if (before(b, a)) {
          keys[first] = b;
          keys[second] = a;
        }
      }
      __syncthreads();
    }
  }
}

template <typename Key>
__device__ void BlockSortDescending(Key* keys, uint32_t count) {
  BlockSort(keys, count, [](const Key& a, const Key& b) { return a > b; });
}

}  // namespace phi::kps
