// The portable main loop: four warps take 64 queries through their keys, with mma.sync. They copy
// the next keys and values with cp.async while they work on the present ones.
#pragma once

#include "kernels/attention/common/epilogue.cuh"
#include "kernels/attention/portable/products.cuh"

namespace phi::attention {

inline constexpr int kLoopQueries = 64;
inline constexpr int kLoopThreads = kLoopQueries / kWarpQueries * kps::kWarpSize;

template <typename T, int kHead, int kKeys>
struct LoopTiles {
  kps::SharedTile<T, kLoopQueries, kHead> q;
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

// A thread's share of the copies of one head's keys or values. It works out its address once, since
// doing so for each tile would take as many instructions as the softmax does.
template <typename Tile>
class RowCopier {
 public:
  using T = typename Tile::Element;

  __device__ explicit RowCopier(const kps::TileSource<T>& rows)
      : rows_(rows), own_(rows.data + Row() * rows.row_stride + Column()) {}

  __device__ bool HasVectors() const { return rows_.IsInPiecesOf(kps::kVectorBytes); }

  __device__ void BeginVectors(Tile& tile, int first) const {
    const int left = Column() < rows_.columns ? rows_.rows - first - Row() : 0;
    const T* from = own_ + first * rows_.row_stride;
#pragma unroll
    for (int row = 0; row < Tile::kRows; row += kRowsAtOnce, from += kRowsAtOnce * rows_.row_stride)
      kps::BeginVectorCopy(tile.At(Row() + row, Column()), from, row < left);
  }

 private:
  static constexpr int kRowVectors = Tile::kColumns / kps::kVectorWidth<T>;
  static constexpr int kRowsAtOnce = kLoopThreads / kRowVectors;

  __device__ static int Row() { return static_cast<int>(threadIdx.x / kRowVectors); }
  __device__ static int Column() {
    return static_cast<int>(threadIdx.x % kRowVectors * kps::kVectorWidth<T>);
  }

  kps::TileSource<T> rows_;
  const T* own_;
};

// From a tile's scores to the sums of its values.
template <bool kSpeculates, typename T, int kHead, int kKeys, typename V>
__device__ void WeighValues(bool is_first, kps::Accumulator<kKeys>& scores,
                            OnlineSoftmax<T, kHead>& softmax, const V& v) {
  if constexpr (kSpeculates) {
    kps::Fragment weights[kKeys / 16];
    const auto keep = [&](int part, const AlignedVector<float, 8>& values) {
      weights[part] = detail::BitCast<kps::Fragment>(kps::ConvertVector<T>(values));
    };
    if (is_first) {
      softmax.FirstTile(scores, keep);
    } else if (PHI_UNLIKELY(!softmax.template TryNextTile<2>(scores, keep))) {
      softmax.NextTile(scores, keep);
    }
#pragma unroll
    for (int part = 0; part < kKeys / 16; ++part)
      kps::WarpMultiplyAdd(softmax.output, weights[part], v, part);
  } else {
    softmax.NextTile(scores, [&](int part, const auto& weights) {
      for (int i = 0; i < 8; ++i) scores[8 * part + i] = weights[i];
    });
    AddValues(softmax.output, scores, v);
  }
}

// For the queries from job.first_query on. Once a tile of V is in, and before it is used, every
// thread calls inspect(tile, first key).
template <bool kHidesNan, typename T, int kHead, int kKeys, typename Inspect>
__device__ void MainLoop(const Problem<T>& p, const Job& job, LoopTiles<T, kHead, kKeys>& tiles,
                         OnlineSoftmax<T, kHead>& softmax, Inspect inspect) {
  const int thread = static_cast<int>(threadIdx.x);
  const int first_row = kps::WarpId() * kWarpQueries;
  const int first_query = job.first_query + first_row;
  const int steps = KeyTilesFor<kKeys>(p, job, job.first_query, kLoopQueries);
  const int own_steps = KeyTilesFor<kKeys>(p, job, first_query, kWarpQueries);
  const int unmasked_steps = p.KeysSeenBy(first_query, job.queries.length, job.keys.length) / kKeys;
  if (steps == 0) return;
  kps::BeginTileCopy(tiles.q, RowsOf(p, p.q, job.sequence, job.head, job.queries, job.first_query),
                     thread, kLoopThreads);
  const auto rows_of = [&](const Heads<const T>& heads, int first) {
    return RowsOf(p, heads, job.sequence, job.key_head, job.keys, first);
  };
  const RowCopier<kps::SharedTile<T, kKeys, kHead>> keys(rows_of(p.k, 0)), values(rows_of(p.v, 0));
  const bool has_vectors = !kHidesNan && keys.HasVectors() && values.HasVectors();
  const auto begin_copies = [&](int step) {
    if (PHI_UNLIKELY(!has_vectors)) {
#pragma unroll 1
      for (int side = 0; side < 2; ++side)
        kps::BeginTileCopy((side == 0 ? tiles.k : tiles.v)[step % 2],
                           rows_of(side == 0 ? p.k : p.v, step * kKeys), thread, kLoopThreads);
      return;
    }
    keys.BeginVectors(tiles.k[step % 2], step * kKeys);
    values.BeginVectors(tiles.v[step % 2], step * kKeys);
  };
  const bool has_key_biases = !kHidesNan && p.bias.data != nullptr && p.bias.query_stride == 0;
  const auto adjust = [&](int step, kps::Accumulator<kKeys>& scores) {
    if (p.bias.data == nullptr) {
      Scale(p, scores);
    } else if (PHI_UNLIKELY(!has_key_biases)) {
      ScaleAndGatherBias<kHidesNan>(p, job, first_query, step * kKeys, scores);
    } else {
      tiles.biases[step % 2].AddTo(scores, ScaleInLog2Units(p), kps::LaneId() % 4);
    }
    if (PHI_UNLIKELY(step >= unmasked_steps)) Mask(p, job, first_query, step * kKeys, scores);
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
      kps::Accumulator<kKeys> scores;
      Score(scores, tiles.q, first_row, tiles.k[step % 2]);
      adjust(step, scores);
      WeighValues</*kSpeculates=*/sizeof(T) == 2 && !kHidesNan>(step == 0, scores, softmax,
                                                                tiles.v[step % 2]);
    }
    if (has_key_biases && thread < kKeys)
      tiles.biases[(step + 1) % 2].Set(thread, p.bias.ValueOf(bias));
  }
}

}  // namespace phi::attention
