#include "kernels/linear/layout.h"

namespace phi::linear {

using numeric::DivUp;

Tiling TilingOf(int shape, int most_tokens, int rows, Cluster cluster, int tokens, int outputs,
                bool is_gated, Sms sms) {
  const int token_tiles = DivUp(tokens, most_tokens);
  const int tile_tokens = DivUp(tokens, token_tiles), tile_outputs = is_gated ? rows / 2 : rows;
  const int output_tiles = DivUp(outputs, tile_outputs), across = 1 << cluster.outputs_shift;
  const TileOrder order(DivUp(output_tiles, across), tokens, tile_tokens << cluster.tokens_shift);
  const int size = cluster.size(), resident = sms.ClustersOf(size);
  const bool suits = (size == 1 || most_tokens >= kLeastSharedTokens) && output_tiles >= across &&
                     token_tiles % (1 << cluster.tokens_shift) == 0;
  const int blocks =
      suits ? static_cast<int>(std::min<uint32_t>(order.count(), resident)) * size : 0;
  return {shape, tile_tokens, rows, tile_outputs, cluster, order, blocks, 0, 0, 0, 0, 0};
}

}  // namespace phi::linear
