// A row that a team of blocks shares. It is divided into spans, at most one per thread of a block,
// and a warp reads a span at a time.
#pragma once

#include "kernels/sampling/common/rows.h"
#include "kernels/sampling/common/team_plan.h"
#include "kernels/sampling/common/token.h"
#include "phi/primitives/block.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/dynamic_shared.cuh"
#include "phi/primitives/team.cuh"
#include "phi/primitives/vector_row.cuh"

namespace phi::sampling {

struct alignas(16) SpanReport {
  Mass mass;
  float max;
};

// What follows the plan is dynamic, since shared memory is taken from L1.
constexpr int TeamSharedBytes(int spans, int threads) {
  return static_cast<int>(spans * sizeof(SpanReport) + threads * sizeof(uint64_t));
}

struct TeamRowStorage {
  kps::Team::Storage team;
  kps::BlockCollectives::Storage block;
};

// A row as the kernels read it. NaN has no mass and is no maximum, so it stands for padding and for
// a hidden token.
template <typename T, typename Mask = kps::NoMask>
__device__ kps::VectorRow<T, Mask> ValuesOf(const Rows<T>& x, int64_t row, Mask mask = {}) {
  return {x[row], x.vocabulary, T(NAN), mask};
}

template <typename Values>
struct TeamRow {
  // It touches no global memory.
  __device__ TeamRow(TeamRowStorage& storage, const Values& values, const Spans& spans)
      : team(storage.team, kps::Team::MeetsLater()),
        block(storage.block),
        values(values),
        spans(spans),
        warp(kps::WarpBroadcast(team.warp_id(), 0)) {}

  __device__ bool is_leader() const { return team.rank() == 0 && threadIdx.x == 0; }
  // In shared memory: a report for each span, and a key for each thread.
  __device__ SpanReport* reports() const { return &kps::DynamicShared<SpanReport>(); }
  __device__ uint64_t* shortlist() const {
    return reinterpret_cast<uint64_t*>(reports() + spans.count);
  }

  // A span's first vector.
  __device__ int Begin(int span) const { return span * spans.vectors; }

  // The span that this warp reads in a turn. It has at most 32.
  __device__ int OwnSpan(int turn) const { return warp + turn * team.warp_count(); }

  // Waits for the prior kernel and the team. Every thread must call it before any other method.
  __device__ void Start() const {
    values.WarpPrefetch(Begin(OwnSpan(0)));  // more tiles would be evicted before they are used
    kps::WaitForPriorKernel();
    team.Meet();  // not sooner, or a sampler that is still running would lose its row from L1
  }

  // Calls visit(span, turn).
  template <typename Visit>
  __device__ void ForEachOwnSpan(Visit visit) {
    for (turns_ = 0; OwnSpan(turns_) < spans.count; ++turns_) visit(OwnSpan(turns_), turns_);
  }

  // For a later pass: the spans read last are the likeliest to be in a cache.
  template <typename Visit>
  __device__ void ForEachOwnSpanBackwards(Visit visit) const {
    for (int turn = turns_ - 1; turn >= 0; --turn) visit(OwnSpan(turn), turn);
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
  const Values values;
  const Spans spans;
  // In the team. Once broadcast, it and all that follows from it can stay in uniform registers.
  const int warp;

 private:
  int turns_ = 0;
};

}  // namespace phi::sampling
