// The portable main loop: four warps take their queries through the keys, with mma.sync. They copy
// the next keys and values with cp.async while they work on the present ones.
#pragma once

#include "kernels/attention/common/epilogue.cuh"
#include "kernels/attention/portable/products.cuh"

namespace phi::attention {

inline constexpr int kLoopWarps = 4;
inline constexpr int kLoopThreads = kLoopWarps * kps::kWarpSize;

// A warp has kStrips strips of 16 queries. Two halve the reads of shared memory for each score.
template <typename T, int kHead, int kKeys, int kStrips = 1>
struct LoopTiles {
  static constexpr int kQueries = kLoopWarps * kStrips * kWarpQueries;

  kps::SharedTile<T, kQueries, kHead> q;
  kps::SharedTile<T, kKeys, kHead> k[2];
  kps::SharedTile<T, kKeys, kHead> v[2];
  KeyBiases<kKeys> biases[2];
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
template <bool kHidesNan, typename T, int kHead, int kKeys, int kStrips, typename Inspect>
__device__ void MainLoop(const Problem<T>& p, const Job& job,
                         LoopTiles<T, kHead, kKeys, kStrips>& tiles,
                         OnlineSoftmax<T, kHead> (&softmax)[kStrips], Inspect inspect) {
  const int thread = static_cast<int>(threadIdx.x);
  const int first_row = kps::WarpId() * kStrips * kWarpQueries;
  const int first_query = job.first_query + first_row;
  const int steps = KeyTilesFor<kKeys>(p, job, job.first_query, tiles.kQueries);
  const int own_steps = KeyTilesFor<kKeys>(p, job, first_query, kStrips * kWarpQueries);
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
  const bool has_key_biases = !kHidesNan && p.bias.data != nullptr && p.bias.query_stride == 0;
  const auto adjust = [&](int step, int query, kps::Accumulator<kKeys>& scores) {
    if (p.bias.data == nullptr) {
      Scale(p, scores);
    } else if (has_key_biases) {
      tiles.biases[step % 2].AddTo(scores, ScaleInLog2Units(p), kps::LaneId() % 4);
    } else {
      ScaleAndGatherBias<kHidesNan>(p, job, query, step * kKeys, scores);
    }
    Mask(p, job, query, step * kKeys, scores);
  };

#pragma unroll 1
  for (int step = -1; step < steps; ++step) {
    if (step >= 0) {
      kps::FinishTileCopies();
      SyncLoopWarps();
    }
    if (step + 1 < steps) begin_copies(step + 1);
    // It is stored after this tile's work, which hides the load.
    const int next_key = (step + 1) * kKeys + thread;
    const bool loads_bias = has_key_biases && thread < kKeys && next_key < job.keys.length;
    const uint32_t bias =
        loads_bias ? p.bias.BitsAt(p.bias.Row(job.sequence, job.head, 0), next_key) : 0;
    if (step >= 0) inspect(tiles.v[step % 2], step * kKeys);
    if (step >= 0 && step < own_steps) {
      kps::Accumulator<kKeys> scores[kStrips];
      Score(scores, tiles.q, first_row, tiles.k[step % 2]);
#pragma unroll
      for (int strip = 0; strip < kStrips; ++strip)
        adjust(step, first_query + strip * kWarpQueries, scores[strip]);
#pragma unroll
      for (int strip = 0; strip < kStrips; ++strip) {
        softmax[strip].NextTile(scores[strip], [&](int part, const auto& weights) {
          for (int i = 0; i < 8; ++i) scores[strip][8 * part + i] = weights[i];
        });
      }
      AddValues([&](int strip) -> auto& { return softmax[strip].output; }, scores,
                tiles.v[step % 2]);
    }
    if (has_key_biases && thread < kKeys)
      tiles.biases[(step + 1) % 2].Set(thread, p.bias.ValueOf(bias));
  }
}

}  // namespace phi::attention
