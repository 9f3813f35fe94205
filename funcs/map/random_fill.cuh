#pragma once

#include <algorithm>

#include "phi/core/launch.cuh"
#include "phi/primitives/data_movers.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/random_source.cuh"

namespace phi::funcs::detail {

inline constexpr int kRandomThreads = 256;

// A block fills `tiles` neighbouring tiles, each of one vector per thread. Asking for only four
// blocks on an SM leaves registers for Philox's round keys, which would otherwise be recomputed.
template <typename T, typename Distribution>
__global__ __launch_bounds__(kRandomThreads, 4) void FillTiles(T* out, int64_t count, int tiles,
                                                               const kps::RandomSource source,
                                                               const Distribution distribution) {
  constexpr int kWidth = kps::kVectorWidth<T>;
  constexpr int kTile = kRandomThreads * kWidth;
  const int64_t first = int64_t{blockIdx.x} * tiles * kTile;
  const int size = min(count - first, int64_t{tiles} * kTile);
  kps::WaitForPriorKernel();
  const kps::RandomStream stream = kps::BlockOpenStream(source);

  uint64_t position = first / kWidth + threadIdx.x;
  int done = 0;
  if (kps::IsAligned(out)) {
#pragma unroll 2
    for (; done + kTile <= size; done += kTile, position += kRandomThreads) {
      Store(distribution(stream.Block(position)), out + position * kWidth);
    }
  }
  for (; done < size; done += kTile, position += kRandomThreads) {
    kps::WriteData<T, kWidth, 1, true>(out + first + done, distribution(stream.Block(position)).val,
                                       size - done);
  }
}

template <typename T, typename Distribution>
void FillRandomly(const GPUContext& ctx, T* out, int64_t count, const kps::RandomSource& source,
                  const Distribution& distribution) {
  // In a graph each block starts by waiting for an atomic, which several tiles pay off. Many more
  // would leave SMs idle at the end.
  constexpr int64_t kMostTiles = 16;
  const int64_t all_tiles = numeric::DivUp(count, kRandomThreads * kps::kVectorWidth<T>);
  const int64_t resident_blocks = ctx.GetMaxPhysicalThreadCount() / kRandomThreads;
  const int64_t tiles = std::min(numeric::DivUp(all_tiles, resident_blocks / 2), kMostTiles);
  Launch<FillTiles<T, Distribution>>(ctx, {numeric::DivUp(all_tiles, tiles), kRandomThreads}, out,
                                     count, static_cast<int>(tiles), source, distribution);
}

}  // namespace phi::funcs::detail
