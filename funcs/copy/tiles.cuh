// A copy that swaps the contiguous axis, through tiles in shared memory. The tiles' shape follows
// the extents, so they are always full.
//
// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>

#include "phi/core/launch.cuh"
#include "phi/funcs/copy/axes.h"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::funcs::detail {

inline constexpr int kCopyThreads = 256;

// One of the two axes that a tile spans. A line is the tile's words along it.
struct TileSide {
  // As few tiles as have lines of at most `most`. They begin at sectors if the extent allows.
  TileSide(int64_t extent, int most) {
    constexpr int kStep = 16;
    const int step = extent % kStep == 0 && most >= kStep ? kStep : 1;
    const int64_t count = numeric::DivUp(extent, most / step * step);
    size = static_cast<int>(numeric::DivUp(extent, count * step)) * step;
    inverse = UINT32_MAX / size + 1;
    lines_at_once = kCopyThreads / size;
    tiles = kps::Divider<uint32_t>(count);
    last_start = extent - size;
  }

  // The last tile moves back over the one before, and writes some of the same words again.
  __device__ int64_t StartOf(uint32_t tile) const {
    return min(static_cast<int64_t>(kps::MultiplyWide(tile, size)), last_start);
  }

  // A thread keeps its place in a line, and takes every lines_at_once-th line.
  struct Share {
    int line;
    int place;
    int lines_left;
  };

  __device__ Share ShareOf(int lines) const {
    const int line = static_cast<int>(__umulhi(threadIdx.x, inverse));
    return {line, static_cast<int>(threadIdx.x) - line * size,
            line < lines_at_once ? lines - line : 0};
  }

  int size;  // at least 2
  uint32_t inverse;
  int lines_at_once;
  kps::Divider<uint32_t> tiles;
  int64_t last_start;
};

struct Tiling {
  TileSide in;   // contiguous in the input
  TileSide out;  // and in the output
  int64_t in_line_stride;
  int64_t out_line_stride;
  int pitch;  // of the input's lines in shared memory
  CopyAxes others;
};

template <typename Word, int kEach>
__global__ __launch_bounds__(kCopyThreads) void TransposeTiles(const Word* in, Word* out,
                                                               const Tiling t) {
  extern __shared__ uint4 tile_vectors[];
  Word* tile = reinterpret_cast<Word*>(tile_vectors);
  const auto inner = t.out.tiles.Divmod(blockIdx.x), outer = t.in.tiles.Divmod(inner[0]);
  const int64_t in_start = t.in.StartOf(outer[1]), out_start = t.out.StartOf(inner[1]);
  const auto offsets = t.others.Offsets(outer[0]);
  const auto reads = t.in.ShareOf(t.out.size), writes = t.out.ShareOf(t.in.size);
  in += offsets[0] + (out_start + reads.line) * t.in_line_stride + in_start + reads.place;
  out += offsets[1] + (in_start + writes.line) * t.out_line_stride + out_start + writes.place;
  Word* to = tile + reads.line * t.pitch + reads.place;
  const Word* from = tile + writes.place * t.pitch + writes.line;
  const int in_step = t.in.lines_at_once, out_step = t.out.lines_at_once;

  kps::WaitForPriorKernel();
  Word words[kEach];
#pragma unroll
  for (int i = 0; i < kEach; ++i, in += in_step * t.in_line_stride) {
    if (i * in_step < reads.lines_left) words[i] = *in;
  }
#pragma unroll
  for (int i = 0; i < kEach; ++i, to += in_step * t.pitch) {
    if (i * in_step < reads.lines_left) *to = words[i];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kEach; ++i, from += out_step, out += out_step * t.out_line_stride) {
    if (i * out_step < writes.lines_left) *out = *from;
  }
}

// False if the two extents would leave half of the threads' turns unused.
template <int kEach, typename Word>
bool LaunchTiles(const GPUContext& ctx, const CopyAxes& axes, int contiguous, const Word* in,
                 Word* out) {
  const auto extent_of = [&](int i) { return static_cast<int64_t>(axes.at[i].extent.divisor); };
  const int64_t shorter = std::min(extent_of(0), extent_of(contiguous));
  const TileSide narrow(shorter, kEach < 16 ? 32 : 64);
  // No thread may get more than kEach lines of either kind.
  const int most =
      std::min(kEach * narrow.lines_at_once, kCopyThreads / numeric::DivUp(narrow.size, kEach));
  const TileSide wide(std::max(extent_of(0), extent_of(contiguous)), most);
  if (2 * narrow.size * wide.size <= kEach * kCopyThreads) return false;

  const bool in_is_narrow = extent_of(contiguous) == shorter;
  Tiling tiling{in_is_narrow ? narrow : wide,
                in_is_narrow ? wide : narrow,
                axes.at[0].in_stride,
                axes.at[contiguous].out_stride,
                0,
                {}};
  // An odd count of banks puts each word of an output line in another one.
  constexpr int kInBank = sizeof(Word) < 4 ? 4 / sizeof(Word) : 1;
  tiling.pitch = (numeric::DivUp(tiling.in.size, kInBank) | 1) * kInBank;
  int64_t blocks = int64_t{narrow.tiles.divisor} * wide.tiles.divisor;
  for (int i = 1; i < axes.count; ++i) {
    if (i == contiguous) continue;
    tiling.others.Append(extent_of(i), axes.at[i].in_stride, axes.at[i].out_stride);
    blocks *= extent_of(i);
  }
  const int bytes = tiling.out.size * tiling.pitch * static_cast<int>(sizeof(Word));
  Launch<TransposeTiles<Word, kEach>>(ctx, {blocks, kCopyThreads, 1, bytes}, in, out, tiling);
  return true;
}

// False where a gather reads runs anyway, or tiles would be small: L1 then serves a gather well.
template <typename Word>
bool MoveInTiles(const GPUContext& ctx, const CopyAxes& axes, int64_t count, const Word* in,
                 Word* out) {
  int contiguous = 0;
  while (contiguous < axes.count && axes.at[contiguous].in_stride != 1) ++contiguous;
  if (contiguous == 0 || contiguous == axes.count) return false;
  // Larger tiles cost fewer instructions, but there must be enough of them to fill the card.
  constexpr int64_t kForLargeTiles = 1 << 22, kForMiddleTiles = 1 << 20;
  if constexpr (sizeof(Word) < 8) {
    if (count >= kForLargeTiles && LaunchTiles<16>(ctx, axes, contiguous, in, out)) return true;
    if (count >= kForMiddleTiles && LaunchTiles<8>(ctx, axes, contiguous, in, out)) return true;
  }
  // Nor do small tiles pay where both axes are short.
  const bool are_short =
      std::max(axes.at[0].extent.divisor, axes.at[contiguous].extent.divisor) < 64;
  return !are_short && LaunchTiles<4>(ctx, axes, contiguous, in, out);
}

}  // namespace phi::funcs::detail
