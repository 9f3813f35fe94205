// The row engine's kernel and launcher; row_engine.h has the interface. A row is read once and held
// in registers: by part of a warp, by some warps or, on Hopper, by a cluster. Only a row too long
// for that is read again in each pass.
#pragma once

#include "phi/core/launch.cuh"
#include "phi/funcs/rows/device_rows.cuh"
#include "phi/funcs/rows/hooks.h"
#include "phi/funcs/rows/host_row.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/prefetch.cuh"

namespace phi::funcs {
namespace detail {

struct RowLaunch {
  RowShape shape;
  int64_t segments;
  int lookahead;  // in rows; 0 for none
};

// Registers cannot hold enough rows to keep memory busy while other rows are being reduced. So a
// segment's first thread has L2 fetch that segment of a later row. The first rows fetch themselves,
// and what all rows share, while the kernel before this one is still finishing.
template <typename Tile, typename Op>
__device__ __forceinline__ void FetchAhead(const RowLaunch& launch, const Op& op, int64_t index,
                                           int segment) {
  // In a small launch of single vectors, each thread asks for its own. That is sooner, and leaves
  // it with its addresses ready when the wait ends.
  bool has_asked = false;
  if constexpr (Tile::kDepth == 1 && Tile::kIsAligned) {
    has_asked = launch.lookahead >= launch.shape.rows;
    const int column = static_cast<int>(threadIdx.x) * Tile::kWidth;
    const bool asks = has_asked && threadIdx.x % 8 == 0 && column < launch.shape.width;
    Anticipate(op, index, [&](const auto* row) { kps::PrefetchLineToL2If(asks, row + column); });
  }
  if (threadIdx.x != 0) return;
  const int most = Tile::kDepth * Tile::kWidth * blockDim.x;
  const int count = min(static_cast<int>(launch.shape.width) - segment * most, most);
  const auto fetch = [&](const auto* row) {
    kps::PrefetchToL2(row + segment * most, count * sizeof(*row));
  };
  if (index == 0) AnticipateShared(op, fetch);
  if (launch.lookahead == 0 || has_asked) return;
  if (index < launch.lookahead) Anticipate(op, index, fetch);
  if (index + launch.lookahead < launch.shape.rows) Anticipate(op, index + launch.lookahead, fetch);
}

template <typename Tile, typename Op>
__global__ __maxnreg__(Tile::kRegisters) void RunRows(const RowLaunch launch,
                                                      const __grid_constant__ Op op) {
  const RowShape& shape = launch.shape;
  if constexpr (Tile::kScope == RowScope::kCluster) {
    __shared__ typename ClusterRow<Tile>::Storage storage;
    FetchAhead<Tile>(launch, op, kps::Team::id(), ClusterRow<Tile>::segment());
    ClusterRow<Tile> row(static_cast<int>(shape.width), storage);
    kps::WaitForPriorKernel();
    op(row);
  } else if constexpr (Tile::kScope == RowScope::kStreamed) {
    __shared__ typename StreamedRow<Tile, Op>::Storage storage;
    StreamedRow<Tile, Op> row(op, shape.width, launch.segments, storage);
    kps::WaitForPriorKernel();
    op(row);
  } else {
    // Threads past the last row still have to reach the barriers, so they get an empty copy of it.
    __shared__ kps::BlockCollectives::Storage storage;
    const int64_t index = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
    const bool exists = index < shape.rows;
    HeldRow<Tile> row(exists ? index : shape.rows - 1, 0,
                      exists ? static_cast<int>(shape.width) : 0, exists && threadIdx.x == 0,
                      storage);
    FetchAhead<Tile>(launch, op, row.index(), 0);
    if (Tile::kIsEager) kps::WarmArgument(op);
    if (Tile::kIsEager && kLetsNextStartOf<Op> && shape.rows <= kMostRowsToLetNextStart)
      kps::LetNextKernelStart();
    kps::WaitForPriorKernel();
    op(row);
  }
}

inline int64_t ResidentThreads(const LaunchTarget& target) {
  return int64_t{target.sm_count} * kResidentThreadsPerSm;
}

template <typename Tile, typename Op>
void LaunchTile(const LaunchTarget& target, const RowShape& shape, const Segments& segments,
                const Op& op) {
  // Each element after the last whole vector needs a thread.
  const int threads =
      std::max(ThreadsFor(segments.vectors, Tile::kDepth), Tile::kIsAligned ? 1 : Tile::kWidth);
  const bool fits_at_once = shape.rows * segments.count * threads <= ResidentThreads(target);
  const int64_t row_bytes = shape.width * (kps::kVectorBytes / Tile::kWidth);
  const int lookahead = LookaheadFor(shape.rows, row_bytes, fits_at_once);
  LaunchShape grid{shape.rows, threads};
  if (Tile::kScope == RowScope::kCluster) {
    const int blocks = std::min(static_cast<int>(segments.count), kMostRowBlocks);
    grid = {shape.rows * blocks, dim3(threads, segments.count / blocks), blocks};
  } else if (Tile::kScope == RowScope::kStreamed) {
    const int blocks =
        StreamingBlocks(shape.rows, segments.count, ResidentThreads(target) / kMostRowThreads,
                        MaxClusterBlocks<RunRows<Tile, Op>, kMostRowThreads>(target));
    grid = {shape.rows * blocks, threads, blocks};
  } else {
    const int rows_per_block = numeric::DivUp(kFewestBlockThreads, threads);
    grid = {numeric::DivUp(shape.rows, rows_per_block), dim3(threads, rows_per_block)};
    if (kBusyDepthOf<Op> == 1 && Tile::kIsAligned && lookahead > 0 && !fits_at_once) {
      const int blocks = BlocksPerSm(
          shape.rows * row_bytes, numeric::DivUp(segments.vectors, Tile::kDepth) * rows_per_block);
      grid.shared_bytes = SharedBytesToCapOccupancy<RunRows<Tile, Op>>(target, blocks);
    }
  }
  Launch<RunRows<Tile, Op>>(target, grid, RowLaunch{shape, segments.count, lookahead}, op);
}

// Fewer vectors per thread mean a shorter wait for a row, and more mean fewer instructions in all.
// Unaligned stores cost instructions too.
template <typename T, bool kIsAligned, typename Op>
void LaunchRows(const LaunchTarget& target, const RowShape& shape, const Op& op) {
  constexpr bool kIsLight = kBusyDepthOf<Op> > 1;
  constexpr int kBusyDepth = kIsAligned || !kIsLight ? kBusyDepthOf<Op> : kMostDepth;
  constexpr bool kIsEager = kIsAligned && kSharesLittleOf<Op>;
  using Shallow = RowTile<T, 1, kIsAligned, RowScope::kBlock, kIsAligned>;
  using Middle = RowTile<T, 2, kIsAligned, RowScope::kBlock, kIsEager>;
  using Deep = RowTile<T, kBusyDepth, kIsAligned, RowScope::kBlock>;
  using Clustered =
      RowTile<T, kIsLight ? kMostDepth : 2, kIsAligned, RowScope::kCluster, kIsEager && !kIsLight>;

  const int64_t vectors = shape.width / kps::kVectorWidth<T>;
  const auto launch = [&](auto tile, const Segments& segments, const auto& some_op) {
    const bool fits = segments.vectors <= kMostRowThreads * decltype(tile)::kDepth;
    if (fits) LaunchTile<decltype(tile)>(target, shape, segments, some_op);
    return fits;
  };
  if (vectors <= 2 * kMostRowThreads) {
    const Segments whole{1, static_cast<int>(vectors)};
    const bool is_busy = shape.rows * vectors > ResidentThreads(target);
    if constexpr (kBusyDepth > 2) {
      if (is_busy && (kIsAligned || vectors > UnalignedVectors::kForMostDepth) &&
          launch(Deep(), whole, op))
        return;
    }
    constexpr int kForTwo =
        kIsLight ? UnalignedVectors::kForTwoIfLight : UnalignedVectors::kForTwoIfHeavy;
    const bool wants_two = is_busy && (kIsAligned ? kIsLight : vectors > kForTwo);
    if (wants_two || !launch(Shallow(), whole, op)) launch(Middle(), whole, op);
    return;
  }

  const int most_blocks = MaxClusterBlocks<RunRows<Clustered, Op>>(target);
  const Segments segments = SegmentsOf(vectors, most_blocks > 1);
  const auto launch_cluster = [&](auto tile, const auto& some_op) {
    const int most = ClusterRow<decltype(tile)>::kMostSegments;
    const bool fits = segments.count <= most_blocks * (most_blocks == kMostRowBlocks ? most : 1);
    return segments.count > 1 && fits && launch(tile, segments, some_op);
  };
  if (launch_cluster(Clustered(), op)) return;
  // What is left is rare, or on an older GPU, and shares the op's general kernels.
  const auto general = GeneralFormOf(op);
  if (segments.count == 1) {
    launch(RowTile<T, kMostDepth, kIsAligned, RowScope::kBlock>(), segments, general);
  } else if (!launch_cluster(RowTile<T, kMostDepth, kIsAligned, RowScope::kCluster>(), general)) {
    constexpr bool kIsLean = kSharesLittleOf<std::decay_t<decltype(general)>>;
    launch(RowTile<T, kMostDepth, kIsAligned, RowScope::kStreamed, kIsLean>(), segments, general);
  }
}

}  // namespace detail

template <typename T, typename Op>
void ForEachRow(const LaunchTarget& target, const RowShape& shape, const Op& op) {
  if constexpr (detail::kHasHook<detail::IsAlignedToHook, Op>) {
    constexpr int kWidth = kps::kVectorWidth<T>;
    if (shape.width % kWidth == 0 && op.IsAlignedTo(kWidth))
      return detail::LaunchRows<T, true>(target, shape, op);
  }
  detail::LaunchRows<T, false>(target, shape, op);
}

}  // namespace phi::funcs
