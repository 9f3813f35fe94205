// Internal header: its names are not part of the API.
#pragma once

#include "phi/primitives/random_source.h"
#include "phi/primitives/warp.cuh"

namespace phi::kps {

// This launch's stream. Exactly `callers` whole warps of the grid must call it, once each.
__device__ inline RandomStream WarpOpenStream(const RandomSource& source, uint32_t callers) {
  if (source.slot == nullptr) return source.stream;
  const uint64_t seed = source.slot->seed;
  uint64_t arrivals = 0;
  if (LaneId() == 0) {
    arrivals = atomicAdd(reinterpret_cast<unsigned long long*>(&source.slot->arrivals), 1);
  }
  return {seed, source.stream.call + WarpBroadcast(arrivals, 0) / callers};
}

// The same for a whole block of one row. Every thread of the grid must call it, once.
__device__ inline RandomStream BlockOpenStream(const RandomSource& source) {
  if (source.slot == nullptr) return source.stream;
  __shared__ RandomStream opened;
  if (WarpId() == 0) {
    const RandomStream stream = WarpOpenStream(source, gridDim.x);
    if (LaneId() == 0) opened = stream;
  }
  __syncthreads();
  return opened;
}

}  // namespace phi::kps
