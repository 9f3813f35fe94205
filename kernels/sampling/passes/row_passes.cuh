// What a team's passes over a row share. In all of them, every thread makes every call with the
// same arguments, and gets the same result.
#pragma once

#include "kernels/sampling/common/team_pool.cuh"
#include "kernels/sampling/passes/team_histogram.cuh"
#include "kernels/sampling/passes/top_k_bound.cuh"

namespace phi::sampling {

inline constexpr int kListSize = 2048;
// An empty block's part of the list is one key of padding.
inline constexpr int kMostListed = kListSize - kps::kMostClusterBlocks;
static_assert(kMostListed >= kMaxTopK);

// Declare it __shared__.
struct PassStorage {
  // Other blocks write to each of these, so an exchange must lie between the uses of any two.
  union {
    TopKBound::Storage bound;
    TeamHistogram::Storage histogram;
    uint64_t list[kListSize];
    RereadInbox rereads;
  };
  kps::TeamInbox<> inbox;
  uint32_t digit_counts[256];
  uint32_t listed;
};

template <typename Values>
struct RowPasses {
  static constexpr int kDepth = kTileDepth<Values>;
  using Pair = AlignedVector<uint64_t, 2>;

  // Lane i gets the pair of block i, or else zeros. A block barrier must come before each call.
  __device__ Pair Exchange(const Pair& mine, int other_messages = 0) const {
    kps::Team& team = row.team;
    const auto* pairs = storage.inbox.Exchange(team, kps::WarpId() == 0, team.rank(), team.size(),
                                               mine, other_messages);
    return kps::LaneId() < team.size() ? pairs[kps::LaneId()].value : Pair{};
  }

  template <typename Visit>
  __device__ void ForEachTile(int span, Visit visit) const {
    const int end = min(row.Begin(span + 1), row.values.vector_count());
#pragma unroll 1
    for (int tile = row.Begin(span); tile < end; tile += kDepth * kps::kWarpSize) visit(tile);
  }

  __device__ Mass SumOfWarps(Mass of_warp) const {
    return row.block.Sum(kps::LaneId() == 0 ? of_warp : 0);
  }

  TeamRow<Values>& row;
  PassStorage& storage;
};

}  // namespace phi::sampling
