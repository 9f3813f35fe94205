// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>

#include "phi/core/launch.cuh"
#include "phi/funcs/map/tuning.h"
#include "phi/primitives/data_movers.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/random_source.cuh"

namespace phi::funcs::detail {

// A block fills `tiles` neighbouring tiles, each of one vector per thread.
template <typename T, typename Distribution>
__global__ __launch_bounds__(kRandomThreads,
                             kRandomBlocksPerSm) void FillTiles(T* out, int64_t count, int tiles,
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
      kps::WriteData(out + position * kWidth, distribution(stream.Block(position)));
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
  const int64_t all_tiles = numeric::DivUp(count, kRandomThreads * kps::kVectorWidth<T>);
  const int64_t resident_blocks = ctx.GetMaxPhysicalThreadCount() / kRandomThreads;
  const int64_t tiles = std::min(numeric::DivUp(all_tiles, resident_blocks / 2), kMostRandomTiles);
  Launch<FillTiles<T, Distribution>>(
      ctx, GetGpuLaunchConfig1D(kRandomThreads, count, tiles * kps::kVectorWidth<T>), out, count,
      static_cast<int>(tiles), source, distribution);
}

}  // namespace phi::funcs::detail
