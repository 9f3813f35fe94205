// A row's best k tokens in order, for the ops that return them.
#pragma once

#include "kernels/sampling/passes/top_k_list.cuh"

namespace phi::sampling {

// NaNs come last. Only `others` tokens are not NaN, so the first k hold enough of them.
template <typename Values, typename Write>
__device__ void WarpWriteNans(const Values& values, int others, int k, Write write) {
  for (int first = 0, written = others; first < k && written < k; first += kps::kWarpSize) {
    const int index = first + kps::LaneId();
    const bool is_nan = index < k && isnan(static_cast<float>(values[index]));
    const uint32_t nans = kps::WarpBallot(is_nan);
    const int rank = written + __popc(nans & ((1U << kps::LaneId()) - 1));
    if (is_nan && rank < k) write(rank, Token{NAN, index});
    written += __popc(nans);
  }
}

// Calls write(rank, token) once for each, in some thread. It is the team's last step.
template <typename Values, typename Write>
__device__ void WriteBestFirst(const RowPasses<Values>& passes, const Maxima& maxima, int k,
                               LogSoftmax* log_softmax, Write write) {
  TopKList<Values> top(passes, maxima, k, -INFINITY);
  top.Collect(log_softmax);
  const bool is_first_block = passes.row.team.rank() == 0;
  if (k > blockDim.x / 4) {
    top.RankOwnPart([&](int rank, uint64_t key) {
      if (rank < k) write(rank, Token::FromKey(key));
    });
  } else {
    // Counting what lies ahead of each needs far fewer barriers than sorting.
    top.Join(1);
    if (!is_first_block) return;
    const auto [keys, length] = top.Shorten();
    const uint64_t mine = threadIdx.x < length ? keys[threadIdx.x] : 0;
    if (mine != 0) {
      int rank = 0;
#pragma unroll 4
      for (int i = 0; i < length; ++i) rank += keys[i] > mine ? 1 : 0;
      if (rank < k) write(rank, Token::FromKey(mine));
    }
  }
  if (is_first_block && kps::WarpId() == 0) WarpWriteNans(passes.row.values, top.count(), k, write);
}

}  // namespace phi::sampling
