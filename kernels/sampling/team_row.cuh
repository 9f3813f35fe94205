// A row that a team of blocks shares. It is divided into spans, at most one per thread of a block,
// and a warp reads a span at a time.
#pragma once

#include "kernels/sampling/team_plan.h"
#include "kernels/sampling/token.h"
#include "phi/primitives/block.cuh"
#include "phi/primitives/team.cuh"
#include "phi/primitives/vector_row.cuh"

namespace phi::sampling {

struct TeamRowStorage {
  kps::Team::Storage team;
  kps::BlockCollectives::Storage block;
};

template <typename T>
struct TeamRow {
  // It touches no global memory.
  __device__ TeamRow(TeamRowStorage& storage, const T* row, int size, const Spans& spans)
      : team(storage.team), block(storage.block), values(row, size, T(NAN)), spans(spans) {}

  __device__ bool is_leader() const { return team.rank() == 0 && threadIdx.x == 0; }
  // A span's first vector.
  __device__ int Begin(int span) const { return span * spans.vectors; }

  template <typename Visit>
  __device__ void ForEachOwnSpan(Visit visit) const {
    for (int span = team.warp_id(); span < spans.count; span += team.warp_count()) visit(span);
  }

  // Every thread of the block must call it.
  __device__ Token BestIn(int span) {
    uint64_t best = 0;
    for (int i = kps::WarpId() * kps::kWarpSize; i < spans.vectors; i += blockDim.x) {
      values.template WarpForEachIndexed<1>(Begin(span) + i, [&](float value, int index) {
        best = ::max(best, Token{value, index}.Key());
      });
    }
    const int index = Token::FromKey(block.Max(best)).index;
    return {values[index], index};
  }

  kps::Team team;
  kps::BlockCollectives block;
  const kps::VectorRow<T> values;  // padded with NaN, which has no mass and is no maximum
  const Spans spans;
};

}  // namespace phi::sampling
