// Warp collectives. Unless a mask says otherwise, all 32 lanes must call each together, and every
// lane gets the result.
//
// Internal names: Log2, kHasRedux.
#pragma once

#include <cstdint>

#include "phi/common/bit_cast.h"
#include "phi/primitives/functors.h"
#include "phi/primitives/order_key.h"

namespace phi::kps {

inline constexpr int kWarpSize = 32;
inline constexpr uint32_t kAllLanes = 0xffffffffU;

// These count along x, which in a block of several rows is a whole number of warps.
__device__ inline int LaneId() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ inline int WarpId() { return static_cast<int>(threadIdx.x / kWarpSize); }
__device__ inline int WarpCount() { return static_cast<int>(blockDim.x / kWarpSize); }

// Rounded down, of a value above 0.
__device__ inline int Log2(uint32_t value) { return 31 - __clz(value); }

// Bit i is lane i's vote.
__device__ inline uint32_t WarpBallot(bool vote, uint32_t lanes = kAllLanes) {
  return __ballot_sync(lanes, vote);
}

namespace details {

// Lets any trivially copyable type through a shuffle of 32-bit words.
template <typename T, typename Shuffle>
__device__ __forceinline__ T ShuffleWords(T value, Shuffle shuffle) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32_t& word : words) word = shuffle(word);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

}  // namespace details
}  // namespace phi::kps

namespace phi::backends::gpu {

// The value of the lane `delta` above, within groups of `width` lanes; at the top, its own.
template <typename T>
__device__ T CudaShuffleDownSync(uint32_t lanes, T value, int delta, int width = kps::kWarpSize) {
  return kps::details::ShuffleWords(
      value, [&](uint32_t word) { return __shfl_down_sync(lanes, word, delta, width); });
}

// The value of the lane whose number differs in the bits of `lane_mask`.
template <typename T>
__device__ T CudaShuffleXorSync(uint32_t lanes, T value, int lane_mask) {
  return kps::details::ShuffleWords(
      value, [&](uint32_t word) { return __shfl_xor_sync(lanes, word, lane_mask); });
}

}  // namespace phi::backends::gpu

namespace phi::kps {

template <typename T>
__device__ T WarpBroadcast(T value, int lane) {
  return details::ShuffleWords(value,
                               [&](uint32_t word) { return __shfl_sync(kAllLanes, word, lane); });
}

// These are built on redux.sync, which takes the place of five dependent shuffles.
__device__ inline uint32_t WarpSum(uint32_t value) {
#ifdef PHI_SM80_CODE
  return __reduce_add_sync(kAllLanes, value);
#else
  for (int bit = 1; bit < kWarpSize; bit *= 2) value += __shfl_xor_sync(kAllLanes, value, bit);
  return value;
#endif
}

__device__ inline uint32_t WarpMax(uint32_t value) {
#ifdef PHI_SM80_CODE
  return __reduce_max_sync(kAllLanes, value);
#else
  for (int bit = 1; bit < kWarpSize; bit *= 2)
    value = max(value, __shfl_xor_sync(kAllLanes, value, bit));
  return value;
#endif
}

__device__ inline uint64_t WarpSum(uint64_t value) {
  // The low word goes in halves, which leaves room for their carries.
  const auto low = static_cast<uint32_t>(value);
  return (uint64_t{WarpSum(static_cast<uint32_t>(value >> 32))} << 32) +
         (uint64_t{WarpSum(low >> 16)} << 16) + WarpSum(low & 0xffffU);
}

__device__ inline uint64_t WarpMax(uint64_t value) {
  const auto high = static_cast<uint32_t>(value >> 32);
  const uint32_t top = WarpMax(high);
  return uint64_t{top} << 32 | WarpMax(high == top ? static_cast<uint32_t>(value) : 0U);
}

// Like fmaxf, it gives NaN only if every lane holds NaN.
__device__ inline float WarpMax(float value) { return FromOrderKey(WarpMax(OrderKey(value))); }

// Whether redux.sync can do this reduction.
template <typename T, typename Reducer>
inline constexpr bool kHasRedux =
    (std::is_same_v<T, uint32_t> || std::is_same_v<T, uint64_t>) &&
    (std::is_same_v<Reducer, AddFunctor<T>> || std::is_same_v<Reducer, MaxFunctor<T>>);

// Reduces each group of `width` neighbouring lanes, a power of two, with a commutative reducer.
template <typename T, typename Reducer>
__device__ T WarpReduce(T value, Reducer reducer, int width = kWarpSize) {
  if constexpr (kHasRedux<T, Reducer>) {
    constexpr bool kIsSum = std::is_same_v<Reducer, AddFunctor<T>>;
    if (width == kWarpSize) return kIsSum ? WarpSum(value) : WarpMax(value);
  }
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    if (distance >= width) break;
    value = reducer(value, backends::gpu::CudaShuffleXorSync(kAllLanes, value, distance));
  }
  return value;
}

// Each lane's value combined with those of the lanes below it, by op(later, earlier). `lanes` has
// no gaps, and starts at lane 0.
template <typename T, typename Op>
__device__ T WarpInclusiveScan(T value, Op op, uint32_t lanes = kAllLanes) {
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const T below = details::ShuffleWords(
        value, [&](uint32_t word) { return __shfl_up_sync(lanes, word, distance); });
    if (LaneId() >= distance) value = op(value, below);
  }
  return value;
}

template <typename T>
__device__ T WarpInclusiveSum(T value) {
  return WarpInclusiveScan(value, AddFunctor<T>());
}

}  // namespace phi::kps
