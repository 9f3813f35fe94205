#pragma once

#include <cstdint>

#include "phi/primitives/vector_split.h"
#include "phi/primitives/warp.cuh"

namespace phi::kps {

// Neighbouring lanes along x store neighbouring vectors, at an address that is aligned only to its
// element. Stored one by one, the elements would cost L2 a transaction each. So a lane joins the
// end of its vector to the start of the next lane's, and stores that, aligned.
//
// `left` counts the vectors from `address` to the end of the row; with none, nothing is stored.
// The whole warp must call it.
template <typename T, int N>
__device__ __forceinline__ void WarpStoreUnaligned(T* address, const AlignedVector<T, N>& values,
                                                   int left) {
  constexpr int kWords = sizeof(values) / 4;
  const int head = ElementsToBoundary<N>(address);
  const bool has_lane_before = LaneId() != 0;
  const bool has_lane_after =
      (LaneId() != kWarpSize - 1) & (threadIdx.x + 1 != blockDim.x) & (left > 1);

  const auto mine = detail::BitCast<Packed<T, N>>(values);
  const auto next = backends::gpu::CudaShuffleDownSync(kAllLanes, mine, 1);
  uint32_t words[2 * kWords];
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    words[i] = mine[i];
    words[kWords + i] = next[i];
  }
  // Registers cannot be indexed by a variable, so the shift goes in steps of a power of two.
  const int bytes = head * sizeof(T);
#pragma unroll
  for (int step = kWords / 2; step > 0; step /= 2) {
#pragma unroll
    for (int i = 0; i < kWords + step; ++i) {
      words[i] = (bytes & 4 * step) != 0 ? words[i + step] : words[i];
    }
  }
  Packed<T, N> joined;
#pragma unroll
  for (int i = 0; i < kWords; ++i) joined[i] = __funnelshift_r(words[i], words[i + 1], 8 * bytes);

  const bool stores_joined = (left > 0) & ((head == 0) | has_lane_after);
  if (stores_joined) details::StorePacked<N>(address + head, joined);
  // The ends of the run of lanes go one by one.
  const uint32_t head_bits = (1U << head) - 1;
  const uint32_t loose =
      left <= 0 ? 0 : (has_lane_before ? 0 : head_bits) | (stores_joined ? 0 : ~head_bits);
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if ((loose >> i & 1) != 0) address[i] = values[i];
  }
}

}  // namespace phi::kps
