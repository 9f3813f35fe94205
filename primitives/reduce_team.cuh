// The scopes of Reduce that span a team's blocks. Each call is one of the team's exchanges, and
// every thread gets the result.
#pragma once

#include "phi/primitives/reduce.cuh"
#include "phi/primitives/team.cuh"

namespace phi::kps {

// Rows of threads along x, each of which already agrees on its value. They are combined in the
// order of their numbers.
template <int kMostRows>
struct TeamRows {
  Team& team;
  TeamInbox<kMostRows>& inbox;
  int row;
  int rows;
};

template <int kMostRows, typename T, typename Reducer>
__device__ __forceinline__ T Reduce(TeamRows<kMostRows> scope, const T& of_row, Reducer reducer) {
  const auto* messages =
      scope.inbox.Exchange(scope.team, WarpId() == 0, scope.row, scope.rows, of_row);
  T total = reducer.initial();
#pragma unroll 2
  for (int i = 0; i < scope.rows; ++i) total = reducer(total, messages[i].value);
  return total;
}

// All the team's warps, each of which already agrees on its value. It has no block barrier, so one
// inbox serves two calls. The order follows the team's size, so it is meant for integers.
template <int kMostWarps>
struct TeamWarps {
  Team& team;
  TeamInbox<kMostWarps>& inbox;
};

template <int kMostWarps, typename T, typename Reducer>
__device__ __forceinline__ T Reduce(TeamWarps<kMostWarps> scope, const T& of_warp,
                                    Reducer reducer) {
  const auto* messages =
      scope.inbox.Exchange(scope.team, true, Team::warp_id(), Team::warp_count(), of_warp);
  T total = reducer.initial();
  for (int i = LaneId(); i < Team::warp_count(); i += kWarpSize)
    total = reducer(total, messages[i].value);
  return WarpReduce(total, reducer);
}

}  // namespace phi::kps
