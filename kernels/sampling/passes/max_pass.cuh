// The first pass over a row, which finds the maximum that weights depend on, and a bound for the
// top k.
#pragma once

#include "kernels/sampling/passes/row_passes.cuh"

namespace phi::sampling {

struct Maxima {
  // Of the span that this warp reads in a turn. Later passes use it to skip spans.
  __device__ float OfOwnSpan(int turn) const { return kps::WarpBroadcast(of_turn, turn); }

  float best;
  int best_span;
  float best_unmasked;
  float top_k_bound;  // at least k tokens reach it, and seldom many more; or else NaN
  float of_turn;      // in lane i, that of turn i
};

// It makes the team's first exchange, which also brings `other_messages`. k is 0 for none. A warp
// calls read_span(span, note), which must call note(value, value without the mask) for its tokens.
template <typename Values, typename ReadSpan>
__device__ Maxima FindMaxima(const RowPasses<Values>& passes, int k, int other_messages,
                             ReadSpan read_span) {
  TeamRow<Values>& row = passes.row;
  TopKBound bound(passes.storage.bound, k);
  float of_turn = NAN, unmasked_max = NAN;
  row.ForEachOwnSpan([&](int span, int turn) {
    float max = NAN;
    read_span(span, [&](float value, [[maybe_unused]] float unmasked) {
      max = fmaxf(max, value);
      if constexpr (Values::kIsMasked) unmasked_max = fmaxf(unmasked_max, unmasked);
    });
    bound.Add(turn, max);
    max = kps::WarpMax(max);
    if (kps::LaneId() == turn) of_turn = max;
  });
  const uint64_t of_block = row.block.Max(Token{of_turn, row.OwnSpan(kps::LaneId())}.Key());
  const uint32_t unmasked_key = Values::kIsMasked ? row.block.Max(kps::OrderKey(unmasked_max)) : 0;
  const auto of_blocks =
      passes.Exchange({{of_block, unmasked_key}}, other_messages + bound.Send(row.team));
  const Token best = Token::FromKey(kps::WarpMax(of_blocks[0]));
  const float best_unmasked =
      Values::kIsMasked ? kps::FromOrderKey(kps::WarpMax(static_cast<uint32_t>(of_blocks[1])))
                        : best.value;
  return {best.value, best.index, best_unmasked, k > 0 ? bound.Find(row.block, best.value) : NAN,
          of_turn};
}

// For a pass that does nothing else.
template <typename Values>
__device__ Maxima FindMaxima(const RowPasses<Values>& passes, int k, int other_messages) {
  return FindMaxima(passes, k, other_messages, [&](int span, auto note) {
    passes.ForEachTile(span, [&](int tile) {
      passes.row.values.template WarpForEach<kTileDepth<Values>>(
          tile, [&](float value, int /*first*/, float unmasked) { note(value, unmasked); });
    });
  });
}

}  // namespace phi::sampling
