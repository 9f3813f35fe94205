// A copy that swaps the contiguous axis, through tiles in shared memory.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/core/launch.cuh"
#include "phi/funcs/copy/axes.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/warp.cuh"

namespace phi::funcs::detail {

inline constexpr int kCopyThreads = 256;
// In words. With its padding, a tile takes at most 24 KB.
template <typename Word>
inline constexpr int kCopyTileArea = sizeof(Word) < 8 ? 4096 : 1024;

// Reads a tile along `across`, which is contiguous in the input, and writes it along `along`.
template <typename Word, int kAcross>
__global__ __launch_bounds__(kCopyThreads) void TransposeTiles(const CopyAxis along,
                                                               const CopyAxis across,
                                                               const CopyAxes tiles, const Word* in,
                                                               Word* out) {
  constexpr int kAlong = kCopyTileArea<Word> / kAcross;
  // The padding puts each row of a column in another bank.
  constexpr int kPadding = sizeof(Word) >= 4 ? 1 : (kAcross * sizeof(Word) > 4) * 4 / sizeof(Word);
  __shared__ Word tile[kAlong][kAcross + kPadding];
  const uint32_t tiles_along = numeric::DivUp(along.extent.divisor, kAlong);
  const uint32_t tiles_across = numeric::DivUp(across.extent.divisor, kAcross);
  const int64_t first_along = int64_t{blockIdx.x % tiles_along} * kAlong;
  const int64_t first_across = int64_t{blockIdx.x / tiles_along % tiles_across} * kAcross;
  const auto offsets = tiles.Offsets(blockIdx.x / tiles_along / tiles_across);
  in += offsets[0] + first_along * along.in_stride + first_across;
  out += offsets[1] + first_across * across.out_stride + first_along;
  const int length = min(along.extent.divisor - first_along, uint64_t{kAlong});
  const int width = min(across.extent.divisor - first_across, uint64_t{kAcross});

  // Over a tile whose rows have `side` words, of which `rows` and `columns` exist.
  const auto for_each = [](auto side, int rows, int columns, auto function) {
    constexpr unsigned kLanes = side.value < kps::kWarpSize ? side.value : kps::kWarpSize;
    constexpr int kRows = kCopyTileArea<Word> / side.value;
    constexpr unsigned kRowsAtOnce = kCopyThreads / kLanes < kRows ? kCopyThreads / kLanes : kRows;
    constexpr unsigned kColumnsAtOnce = kCopyThreads / kRowsAtOnce;
#pragma unroll
    for (int i = 0; i < kRows; i += kRowsAtOnce) {
#pragma unroll
      for (int j = 0; j < side.value; j += kColumnsAtOnce) {
        const int row = i + threadIdx.x / kColumnsAtOnce, column = j + threadIdx.x % kColumnsAtOnce;
        if ((row < rows) & (column < columns)) function(row, column);
      }
    }
  };
  kps::WaitForPriorKernel();
  for_each(std::integral_constant<int, kAcross>(), length, width,
           [&](int row, int column) { tile[row][column] = in[row * along.in_stride + column]; });
  __syncthreads();
  for_each(std::integral_constant<int, kAlong>(), width, length,
           [&](int row, int column) { out[row * across.out_stride + column] = tile[column][row]; });
}

// The share of such tiles that the two extents fill.
inline double FillOf(int area, int tile_across, int64_t along, int64_t across) {
  const int64_t tiles =
      numeric::DivUp(along, area / tile_across) * numeric::DivUp(across, tile_across);
  return static_cast<double>(along * across) / static_cast<double>(tiles * area);
}

template <typename Word, int kAcross>
void LaunchTiles(const GPUContext& ctx, const CopyAxes& axes, int across, const Word* in,
                 Word* out) {
  CopyAxes tiles;
  int64_t blocks = 1;
  for (int i = 0; i < axes.count; ++i) {
    const auto extent = static_cast<int64_t>(axes.at[i].extent.divisor);
    blocks *= numeric::DivUp(extent,
                             i == 0 ? kCopyTileArea<Word> / kAcross : (i == across ? kAcross : 1));
    if (i != 0 && i != across) tiles.Append(extent, axes.at[i].in_stride, axes.at[i].out_stride);
  }
  Launch<TransposeTiles<Word, kAcross>>(ctx, {blocks, kCopyThreads}, axes.at[0], axes.at[across],
                                        tiles, in, out);
}

// With the shape of tile that is filled best, and the earlier of two that are close. False where a
// gather reads runs anyway, or all tiles would be mostly empty: L1 then serves a gather well.
template <typename Word, int... kAcrosses>
bool MoveInTilesOf(const GPUContext& ctx, const CopyAxes& axes, const Word* in, Word* out) {
  int across = 0;
  while (across < axes.count && axes.at[across].in_stride != 1) ++across;
  if (across == 0 || across == axes.count) return false;
  constexpr double kLeastFill = 0.45, kClearlyBetter = 1.2;
  double best_fill = kLeastFill / kClearlyBetter;
  int best = 0;
  for (const int tile_across : {kAcrosses...}) {
    const double fill =
        FillOf(kCopyTileArea<Word>, tile_across, static_cast<int64_t>(axes.at[0].extent.divisor),
               static_cast<int64_t>(axes.at[across].extent.divisor));
    if (fill <= best_fill * kClearlyBetter) continue;
    best_fill = fill;
    best = tile_across;
  }
  ((best == kAcrosses ? LaunchTiles<Word, kAcrosses>(ctx, axes, across, in, out) : void()), ...);
  return best != 0;
}

template <typename Word>
bool MoveInTiles(const GPUContext& ctx, const CopyAxes& axes, const Word* in, Word* out) {
  if constexpr (sizeof(Word) < 8) {
    return MoveInTilesOf<Word, 64, 16, 256, 8, 512, 4, 1024>(ctx, axes, in, out);
  } else {
    return MoveInTilesOf<Word, 32, 8, 128, 2, 512>(ctx, axes, in, out);
  }
}

}  // namespace phi::funcs::detail
