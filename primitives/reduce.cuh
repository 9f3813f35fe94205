// Reduce(scope, values, reducer): the reductions that threads share. The scope says which threads
// take part, and in what order their values are combined. That order is fixed, so a result repeats
// its bits. Every thread of the block must make the call, and the reducer must be commutative.
//
// A scope that takes no storage brings its own shared memory. Two calls with the same types then
// need a barrier between them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "phi/primitives/block.cuh"
#include "phi/primitives/reduce.h"

namespace phi::kps {
namespace details {

// An array in shared memory, even of a type that has a constructor.
template <typename T, int kCount, typename Tag = void>
__device__ T* SharedArray() {
  __shared__ std::aligned_storage_t<sizeof(T), alignof(T)> slots[kCount];
  return reinterpret_cast<T*>(slots);
}

// Combines `extent` threads, which lie `stride` apart in the block, into the one at position 0.
// `slots` has N rows of kThreads, and no slot is written twice.
template <int kThreads, typename T, int N, typename Reducer>
__device__ __forceinline__ void ReduceByHalves(T (&values)[N], Reducer reducer, T* slots,
                                               int position, int extent, int stride) {
  T* mine = slots + threadIdx.y * blockDim.x + threadIdx.x;
  for (int live = extent; live > 1;) {
    const int half = (live + 1) / 2;
    if (half <= position && position < live) {
#pragma unroll
      for (int i = 0; i < N; ++i) mine[i * kThreads] = values[i];
    }
    __syncthreads();
    if (position < live - half) {
#pragma unroll
      for (int i = 0; i < N; ++i)
        values[i] = reducer(values[i], mine[i * kThreads + half * stride]);
    }
    live = half;
  }
}

template <typename Reducer>
inline constexpr bool kIsMax = false;
template <typename T>
inline constexpr bool kIsMax<MaxFunctor<T>> = true;

}  // namespace details

// The threads along x, for each threadIdx.y on its own. Their number is a power of two up to a
// warp, or whole warps up to kMostThreads. Value i of thread t is leaf i * blockDim.x + t of a
// perfect binary tree, so the result does not depend on how many threads share the leaves. Every
// thread gets it.
template <int kMostThreads>
struct AlongX {
  BlockCollectives& block;
};

template <int kMostThreads, typename T, int N, typename Reducer>
__device__ __forceinline__ T Reduce(AlongX<kMostThreads> scope, const T (&values)[N],
                                    Reducer reducer) {
  if constexpr (details::kIsMax<Reducer> && N > 1) {
    // A maximum is the same in any order, so a thread can send one leaf up the tree.
    const T largest[] = {Reduce(values, reducer)};
    return Reduce(scope, largest, reducer);
  } else {
    // Trees differ in their padding, which could change the sign of a zero, so each ends with some.
    const auto padded = [&](T total) { return reducer(total, reducer.initial()); };
    if (blockDim.x > kWarpSize)
      return padded(scope.block.template ReduceAll<kMostThreads / kWarpSize>(values, reducer));
    T totals[N];
#pragma unroll
    for (int i = 0; i < N; ++i) totals[i] = values[i];
    if (blockDim.x == kWarpSize) {
      for (T& total : totals) total = WarpReduce(total, reducer);
    } else {
      for (int distance = 1; distance < blockDim.x; distance *= 2) {
        for (T& total : totals)
          total = reducer(total, backends::gpu::CudaShuffleXorSync(kAllLanes, total, distance));
      }
    }
    return padded(Reduce<Order::kPairs>(totals, reducer));
  }
}

// The threads along y, for each threadIdx.x on its own, in a block of at most kMostThreads. Each of
// the N values is reduced in place. With Order::kSerial every thread gets the results, and with
// Order::kHalves, which is faster, only those whose threadIdx.y is 0.
template <int kMostThreads, Order kOrder>
struct AlongY {};

template <int kMostThreads, Order kOrder, typename T, int N, typename Reducer>
__device__ __forceinline__ void Reduce(AlongY<kMostThreads, kOrder> /*scope*/, T (&values)[N],
                                       Reducer reducer) {
  static_assert(kOrder != Order::kPairs, "AlongY takes Order::kSerial or Order::kHalves");
  T* slots = details::SharedArray<T, N * kMostThreads, Reducer>();
  if constexpr (kOrder == Order::kHalves) {
    details::ReduceByHalves<kMostThreads>(values, reducer, slots, threadIdx.y, blockDim.y,
                                          blockDim.x);
  } else {
    T* column = slots + threadIdx.x;
#pragma unroll
    for (int i = 0; i < N; ++i) column[i * kMostThreads + threadIdx.y * blockDim.x] = values[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < N; ++i) {
      values[i] = column[i * kMostThreads];
      for (unsigned y = 1; y < blockDim.y; ++y)
        values[i] = reducer(values[i], column[i * kMostThreads + y * blockDim.x]);
    }
  }
}

// A block of one row and exactly kThreads, whose warps' totals are combined in order. Only thread 0
// gets the result. With CUB's BlockReduce in its place, a small sum takes up to 3% longer.
template <int kThreads>
struct ToFirstThread {};

template <int kThreads, typename T, typename Reducer>
__device__ __forceinline__ T Reduce(ToFirstThread<kThreads> /*scope*/, T value, Reducer reducer) {
  constexpr int kWarps = kThreads / kWarpSize;
  T* of_warps = details::SharedArray<T, kWarps, Reducer>();
  value = WarpReduce(value, reducer);
  if (LaneId() == 0) of_warps[WarpId()] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < kWarps; ++warp) value = reducer(value, of_warps[warp]);
  }
  return value;
}

// Several groups of threads, laid out in any way in a block of one row and at most kMostThreads.
template <int kMostThreads>
struct InGroups {
  int slot;  // this thread's group * group_size + its place in the group, or -1 if it is in none
  int groups;
  int group_size;
  int lane_bits;  // 2 to this power neighbouring lanes, at most a warp, add up each result
};

// Each of a group's N values is reduced on its own, from `initial`. One thread calls
// write(group * N + i, the result).
template <int kMostThreads, typename T, int N, typename Reducer, typename Write>
__device__ void Reduce(InGroups<kMostThreads> scope, const T (&values)[N], Reducer reducer,
                       T initial, Write write) {
  constexpr int kPitch = kMostThreads + 1;  // the padding spreads the N rows over the banks
  T* slots = details::SharedArray<T, N * kPitch, Reducer>();
  if (scope.slot >= 0) {
#pragma unroll
    for (int i = 0; i < N; ++i) slots[i * kPitch + scope.slot] = values[i];
  }
  __syncthreads();

  const int results = scope.groups * N;
  const int lanes = 1 << scope.lane_bits;
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  for (int done = 0; done < results; done += static_cast<int>(blockDim.x) >> scope.lane_bits) {
    const int result = done + static_cast<int>(threadIdx.x >> scope.lane_bits);
    T total = initial;
    if (result < results) {
      const T* group = slots + result % N * kPitch + result / N * scope.group_size;
#pragma unroll 4
      for (int i = lane; i < scope.group_size; i += lanes) total = reducer(total, group[i]);
    }
    total = WarpReduce(total, reducer, lanes);
    if (result < results && lane == 0) write(result, total);
  }
}

}  // namespace phi::kps
