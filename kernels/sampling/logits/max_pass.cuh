// The first pass over a row of logits, which finds the maximum that all the weights depend on.
#pragma once

#include "kernels/sampling/logits/logit_row.cuh"

namespace phi::sampling {

struct Maxima {
  // Of the span that this warp reads in a turn. Later passes use it to skip spans.
  __device__ float OfOwnSpan(int turn) const { return kps::WarpBroadcast(of_turn, turn); }

  float best;
  int best_span;
  float top_k_bound;  // at least k tokens reach it, and seldom many more; or else NaN
  float of_turn;      // in lane i, that of turn i
};

// It makes the team's first exchange, which also brings `other_messages`. k is 0 for none.
template <typename T>
__device__ Maxima FindMaxima(const LogitRow<T>& logits, int k, int other_messages) {
  TeamRow<T>& row = logits.row;
  TopKBound bound(logits.storage.bound, k);
  float of_turn = NAN;
  row.ForEachOwnSpan([&](int span, int turn) {
    float max = NAN;
    logits.ForEachTile(span, [&](int tile) {
      row.values.template WarpForEach<kTileDepth<T>>(
          tile, [&](float value, int /*first*/) { max = fmaxf(max, value); });
    });
    bound.Add(turn, max);
    max = kps::WarpMax(max);
    if (kps::LaneId() == turn) of_turn = max;
  });
  const uint64_t of_block = row.block.Max(Token{of_turn, row.OwnSpan(kps::LaneId())}.Key());
  const auto of_blocks = logits.Exchange({{of_block, 0}}, other_messages + bound.Send(row.team));
  const Token best = Token::FromKey(kps::WarpMax(of_blocks[0]));
  return {best.value, best.index, k > 0 ? bound.Find(row.block, best.value) : NAN, of_turn};
}

}  // namespace phi::sampling
