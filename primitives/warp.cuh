// Warp collectives. All 32 lanes must call each together, and every lane gets the result.
#pragma once

#include <cstdint>

#include "phi/primitives/order_key.h"

namespace phi::kps {

inline constexpr int kWarpSize = 32;
inline constexpr uint32_t kAllLanes = 0xffffffffU;

// Blocks are one-dimensional, and a whole number of warps.
__device__ inline int LaneId() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ inline int WarpId() { return static_cast<int>(threadIdx.x / kWarpSize); }
__device__ inline int WarpCount() { return static_cast<int>(blockDim.x / kWarpSize); }

// Bit i is lane i's vote.
__device__ inline uint32_t WarpBallot(bool vote) { return __ballot_sync(kAllLanes, vote); }

template <typename T>
__device__ T WarpBroadcast(T value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}

// The reductions are built on redux.sync, which takes the place of five dependent shuffles.
__device__ inline uint32_t WarpSum(uint32_t value) { return __reduce_add_sync(kAllLanes, value); }
__device__ inline uint32_t WarpMax(uint32_t value) { return __reduce_max_sync(kAllLanes, value); }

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

// Each lane gets the sum of its value and those of the lanes below it.
template <typename T>
__device__ T WarpInclusiveSum(T value) {
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const T below = __shfl_up_sync(kAllLanes, value, distance);
    if (LaneId() >= distance) value += below;
  }
  return value;
}

}  // namespace phi::kps
