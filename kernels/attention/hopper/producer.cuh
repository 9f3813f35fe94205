// The producer warpgroup, which keeps the stages full, ahead of the consumers and across jobs. Each
// of its warps loads one operand.
#pragma once

#include "kernels/attention/hopper/plan.cuh"
#include "phi/core/tensor_map.cuh"
#include "phi/primitives/prefetch.cuh"

namespace phi::attention::hopper {

// A tile must read as zero past its sequence's end, since 0 times a neighbour's NaN is NaN.
// TMA does that only at the end of an axis. So for sequences laid end to end, the row axis
// is a window of the kWindow tokens before the one that the fourth axis picks. The map's start has
// to be real memory, so the fifth axis makes the step back, by wrapping around 2^64. The idea is
// Triton's.
inline constexpr int kWindow = kMostTokens;

template <typename Tile, typename T>
bool MapHeads(int device, const Problem<T>& p, const Heads<const T>& heads, int head_count,
              const Sequences& sequences, kps::TensorMap* map) {
  const int64_t token = heads.token_stride;
  const MappedShape padded{{p.head_size, sequences.longest, head_count, p.batch, 1},
                           {token, heads.head_stride, heads.sequence_stride}};
  const MappedShape ragged{{p.head_size, kWindow, head_count, sequences.total + 1, kWindow + 1},
                           {token, heads.head_stride, token, (int64_t{1} << 34) - token}};
  return MapTensor<Tile>(device, heads.data, sequences.offsets == nullptr ? padded : ragged, map);
}

__device__ inline kps::TilePlace PlaceOf(const Sequences& sequences, int sequence, int head,
                                         TokenRange range, int first) {
  if (sequences.offsets == nullptr) return {0, first, {head, sequence, 0}};
  return {0, kWindow - range.length + first, {head, range.begin + range.length, kWindow}};
}

template <typename P>
void MapOperands(int device, Arguments<P>* arguments) {
  const auto& p = arguments->problem;
  auto& maps = arguments->maps;
  auto& has_map = arguments->has_map;
  using KeyTile = typename P::KeyTile;
  const int key_heads = p.heads / p.heads_per_key_head;
  has_map[kQ] = MapHeads<typename P::QueryTile>(device, p, p.q, p.heads, p.queries, &maps[kQ]);
  has_map[kK] = MapHeads<KeyTile>(device, p, p.k, key_heads, p.keys, &maps[kK]);
  has_map[kV] = MapHeads<KeyTile>(device, p, p.v, key_heads, p.keys, &maps[kV]);
  if constexpr (P::kBias == BiasKind::kFull) {
    const MappedShape shape{{p.keys.longest, p.queries.longest, p.heads, p.batch, 1},
                            {p.bias.query_stride, p.bias.head_stride, p.bias.sequence_stride}};
    has_map[kFullBias] =
        p.bias.key_stride == 1 && !p.bias.is_wide() &&
        MapTensor<typename P::BiasTile>(device, p.bias.data, shape, &maps[kFullBias]);
  }
}

template <typename P>
class Producer {
 public:
  __device__ Producer(const Arguments<P>& arguments, Stages<P>& stages)
      : arguments_(arguments), p_(arguments.problem), stages_(stages) {}

  // While the kernel before is finishing, so not if that would take reading offsets.
  __device__ void PrefetchFirstTile(int operand) const {
    if (operand == kFullBias || !arguments_.has_map[operand] || p_.queries.offsets != nullptr ||
        blockIdx.x >= arguments_.schedule.count() || kps::LaneId() != 0)
      return;
    const Job job = arguments_.schedule.JobOf(p_, blockIdx.x);
    const kps::TilePlace place =
        operand == kQ ? PlaceOf(p_.queries, job.sequence, job.head, job.queries, job.first_query)
                      : PlaceOf(p_.keys, job.sequence, job.key_head, job.keys, 0);
    // The map sets the rows, and a tile of Q has the same columns as one of K.
    kps::PrefetchTileToL2<typename P::KeyTile>(arguments_.maps[operand], place);
  }

  __device__ void Run(int operand) const {
    if (operand == kQ) {
      ForEachJob([&](const Job& job, int /*steps*/, uint32_t& step) {
        const kps::Mbarrier filled = stages_.q_ring.WaitUntilEmpty(step);
        FenceBeforeRefill(P::kHoldsQueries && step >= P::kQueryStages);
        Fill(stages_.q[stages_.q_ring.StageOf(step++)], filled, kQ, p_.q, p_.queries, job.sequence,
             job.head, job.queries, job.first_query);
      });
    } else if (operand != kFullBias) {
      const auto& ring = operand == kK ? stages_.k_ring : stages_.v_ring;
      ForEachKeyTile([&](const Job& job, int first_key, uint32_t step) {
        Fill((operand == kK ? stages_.k : stages_.v)[ring.StageOf(step)], ring.WaitUntilEmpty(step),
             operand, operand == kK ? p_.k : p_.v, p_.keys, job.sequence, job.key_head, job.keys,
             first_key);
      });
    } else if (P::kBias != BiasKind::kNone) {
      ForEachKeyTile(
          [&](const Job& job, int first_key, uint32_t step) { FillBias(job, first_key, step); });
    }
  }

 private:
  using T = typename P::T;

  // TMA may overwrite what the consumers read with loads of their own only after a proxy
  // fence. It is slow, so it stands on this side of the barrier.
  __device__ static void FenceBeforeRefill(bool was_loaded_from) {
    if (was_loaded_from) kps::FenceForAsyncReaders();
  }

  // Those of this block's jobs that have keys to see.
  template <typename Function>
  __device__ void ForEachJob(Function function) const {
    uint32_t step = 0;
    for (uint32_t number = blockIdx.x; number < arguments_.schedule.count(); number += gridDim.x) {
      const Job job = arguments_.schedule.JobOf(p_, number);
      const int steps = KeyTilesFor<P::kKeys>(p_, job, job.first_query, P::kQueries);
      if (steps > 0) function(job, steps, step);
    }
  }

  template <typename Function>
  __device__ void ForEachKeyTile(Function function) const {
    ForEachJob([&](const Job& job, int steps, uint32_t& step) {
#pragma unroll 1
      for (int tile = 0; tile < steps; ++tile) function(job, tile * P::kKeys, step++);
    });
  }

  template <typename Tile>
  __device__ void Fill(Tile& tile, kps::Mbarrier filled, int operand, const Heads<const T>& heads,
                       const Sequences& sequences, int sequence, int head, TokenRange range,
                       int first) const {
    if (arguments_.has_map[operand]) {
      if (kps::LaneId() == 0) {
        kps::BulkCopyTile(tile, arguments_.maps[operand],
                          PlaceOf(sequences, sequence, head, range, first), filled);
      }
      __syncwarp();
      return;
    }
    kps::BeginTileCopy(tile, RowsOf(p_, heads, sequence, head, range, first), kps::LaneId(),
                       kps::kWarpSize);
    kps::FinishTileCopies();
    kps::FenceForAsyncReaders();
    filled.Arrive();
  }

  __device__ void FillBias(const Job& job, int first_key, uint32_t step) const {
    if constexpr (P::kBias == BiasKind::kFull) {
      auto& stage = stages_.bias[stages_.k_ring.StageOf(step)];
      const kps::Mbarrier filled = stages_.k_ring.WaitUntilEmpty(step);
      if (!arguments_.has_map[kFullBias]) {
        PrefetchBias(job, first_key);
        filled.Arrive();
      } else if (kps::LaneId() == 0) {
        FenceBeforeRefill(step >= P::kKeyStages);
        kps::BulkCopyTile(stage, arguments_.maps[kFullBias],
                          {first_key, job.first_query, {job.head, job.sequence, 0}}, filled);
      }
      __syncwarp();
    } else {
      p_.bias.Visit([&](const auto* data) {
        FillKeyBiases(data + p_.bias.Row(job.sequence, job.head, 0), job, first_key, step);
      });
    }
  }

  template <typename Element>
  __device__ void FillKeyBiases(const Element* row, const Job& job, int first_key,
                                uint32_t step) const {
    Element biases[P::kKeys / kps::kWarpSize];
#pragma unroll
    for (int i = 0; i < P::kKeys / kps::kWarpSize; ++i) {
      const int key = min(first_key + i * kps::kWarpSize + kps::LaneId(), job.keys.length - 1);
      biases[i] = row[key * p_.bias.key_stride];
    }
    const kps::Mbarrier filled = stages_.k_ring.WaitUntilEmpty(step);
    auto& stage = stages_.bias[stages_.k_ring.StageOf(step)];
#pragma unroll
    for (int i = 0; i < P::kKeys / kps::kWarpSize; ++i)
      stage.Set(i * kps::kWarpSize + kps::LaneId(), static_cast<float>(biases[i]));
    filled.Arrive();
  }

  // The consumers will gather it themselves. Two lanes ask L2 for the ends of each row.
  __device__ void PrefetchBias(const Job& job, int first_key) const {
    const int end = min(job.first_query + P::kQueries, job.queries.length);
    const int key = min(first_key + kps::LaneId() % 2 * (P::kKeys - 1), job.keys.length - 1);
    for (int query = job.first_query + kps::LaneId() / 2; query < end;
         query += kps::kWarpSize / 2) {
      const int64_t at = p_.bias.Row(job.sequence, job.head, query) + key * p_.bias.key_stride;
      p_.bias.Visit([&](const auto* data) { kps::PrefetchLineToL2(data + at); });
    }
  }

  const Arguments<P>& arguments_;
  const Problem<T>& p_;
  Stages<P>& stages_;
};

}  // namespace phi::attention::hopper
