// What a block of grouped_linear does before its first tile.
#pragma once

#include "kernels/linear/general/call.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::linear::general {

// By the whole block. An expert without rows gets no tile, so its weights are never read.
template <typename T>
__device__ ExpertTable MakeExpertTable(const Call<T>& p, uint32_t shared) {
  const int experts = p.experts.count;
  int* first_rows = &SharedAt<int>(shared + p.tiling.experts_at);
  auto* first_tiles = reinterpret_cast<uint32_t*>(first_rows + experts + 1);
  kps::WaitForPriorKernel();
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i <= experts; i += static_cast<int>(blockDim.x))
    first_rows[i] = p.experts.FirstRow(i, p.tokens, p.faults);
  __syncthreads();
  if (kps::WarpId() == 0) {
    const int each = numeric::DivUp(experts + 1, kps::kWarpSize);
    const int first = kps::LaneId() * each, end = min(first + each, experts + 1);
    uint32_t tiles = 0;
#pragma unroll 1
    for (int i = first; i < end; ++i) {
      const int rows = i < experts ? first_rows[i + 1] - first_rows[i] : 0;
      if (rows < 0) ReportDataFault(p.faults, kRoutingFault);
      first_tiles[i] = tiles;
      tiles += numeric::DivUp<uint32_t>(max(rows, 0), p.tiling.tokens);
    }
    const uint32_t before = kps::WarpInclusiveSum(tiles) - tiles;
#pragma unroll 1
    for (int i = first; i < end; ++i) first_tiles[i] += before;
  }
  __syncthreads();
  // The shuffle tells the compiler that the lanes agree, so that loops over tiles are uniform.
  return {experts, kps::WarpBroadcast(first_tiles[experts], 0), first_rows, first_tiles};
}

// The rows that no expert has. `warp` is one of the grid's `warps`.
template <typename T>
__device__ void ClearRowsFrom(const Outputs<T>& p, int first, int warp, int warps) {
  p.out.WithElements([&](auto* out) {
#pragma unroll 1
    for (int row = first + warp; row < p.tokens; row += warps) {
#pragma unroll 1
      for (int i = kps::LaneId(); i < p.outputs; i += kps::kWarpSize)
        out[row * p.out.stride + i] = 0.F;
    }
  });
}

}  // namespace phi::linear::general
