// The portable main loop: four warps take 64 queries through their keys, with mma.sync. They copy
// the next keys and values with cp.async while they work on the present ones.
#pragma once

#include "kernels/attention/common/epilogue.cuh"
#include "kernels/attention/portable/products.cuh"

namespace phi::attention {

inline constexpr int kLoopQueries = 64;
inline constexpr int kLoopThreads = kLoopQueries / kWarpQueries * kps::kWarpSize;

template <typename T, int kHead, int kItsKeys>
struct LoopTiles {
  static constexpr int kKeys = kItsKeys;

  kps::SharedTile<T, kLoopQueries, kHead> q;
  kps::SharedTile<T, kKeys, kHead> k[2];
  kps::SharedTile<T, kKeys, kHead> v[2];
};

// A named barrier for the loop's warps, which are their block's first. Any others may be elsewhere.
__device__ inline void SyncLoopWarps() {
  asm volatile("bar.sync 1, %0;" ::"n"(kLoopThreads) : "memory");
}

// The same, and says whether it holds for any of them.
__device__ inline bool AnyInLoopWarps(bool holds) {
  int any = 0;
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %1, 0; bar.red.or.pred p, 1, %2, p; selp.s32 %0, 1, 0, p; }"
      : "=r"(any)
      : "r"(static_cast<int>(holds)), "n"(kLoopThreads)
      : "memory");
  return any != 0;
}

// For the queries from job.first_query on. Once a tile of V is in, and before it is used, every
// thread calls inspect(tile, first key).
template <bool kHidesNan, typename T, int kHead, int kKeys, typename Inspect>
__device__ void MainLoop(const Problem<T>& p, const Job& job, LoopTiles<T, kHead, kKeys>& tiles,
                         OnlineSoftmax<T, kHead>& softmax, Inspect inspect) {
  const int thread = static_cast<int>(threadIdx.x);
  const int first_row = kps::WarpId() * kWarpQueries, first_query = job.first_query + first_row;
  const int steps = KeyTilesFor<kKeys>(p, job, job.first_query, kLoopQueries);
  const int own_steps = KeyTilesFor<kKeys>(p, job, first_query, kWarpQueries);
  if (steps == 0) return;
  kps::BeginTileCopy(tiles.q, RowsOf(p, p.q, job.sequence, job.head, job.queries, job.first_query),
                     thread, kLoopThreads);
  const auto begin_copies = [&](int step) {
    const auto rows = [&](const Heads<const T>& heads) {
      return RowsOf(p, heads, job.sequence, job.key_head, job.keys, step * kKeys);
    };
    kps::BeginTileCopy(tiles.k[step % 2], rows(p.k), thread, kLoopThreads);
    kps::BeginTileCopy(tiles.v[step % 2], rows(p.v), thread, kLoopThreads);
  };

#pragma unroll 1
  for (int step = -1; step < steps; ++step) {
    if (step >= 0) {
      kps::FinishTileCopies();
      SyncLoopWarps();
    }
    if (step + 1 < steps) begin_copies(step + 1);
    if (step < 0) continue;
    inspect(tiles.v[step % 2], step * kKeys);
    if (step >= own_steps) continue;
    kps::Accumulator<kKeys> scores;
    Score(scores, tiles.q, first_row, tiles.k[step % 2]);
    if (p.bias.data == nullptr) {
      Scale(p, scores);
    } else {
      ScaleAndGatherBias<kHidesNan>(p, job, first_query, step * kKeys, scores);
    }
    Mask(p, job, first_query, step * kKeys, scores);
    softmax.NextTile(scores, [&](int part, const auto& weights) {
      for (int i = 0; i < 8; ++i) scores[8 * part + i] = weights[i];
    });
    AddValues(softmax.output, scores, tiles.v[step % 2]);
  }
}

}  // namespace phi::attention
