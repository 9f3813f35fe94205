#pragma once

#include <algorithm>
#include <cstdint>

#include "phi/common/numeric.h"

namespace phi::linear {

struct TileIndex {
  int of_outputs;
  int of_tokens;
};

// Numbers the tiles so that those which run together cover a square, whose operands then come from
// L2. The order goes through all the weights for one band of tokens, and then takes the next band.
class TileOrder {
 public:
  TileOrder(int output_tiles, int tokens, int tile_tokens)
      : token_tiles_(numeric::DivUp(tokens, tile_tokens)),
        band_(std::min<uint32_t>(token_tiles_, kBandTokens / tile_tokens)),
        output_tiles_(output_tiles) {}

  HOSTDEVICE uint32_t count() const { return output_tiles_ * token_tiles_; }
  HOSTDEVICE uint32_t output_tiles() const { return output_tiles_; }
  int token_tiles() const { return static_cast<int>(token_tiles_); }
  int band() const { return static_cast<int>(band_); }

  HOSTDEVICE TileIndex operator[](uint32_t number) const {
    if (token_tiles_ == 1) return {static_cast<int>(number), 0};
    const uint32_t first = number / (band_ * output_tiles_) * band_,
                   rest = number - first * output_tiles_;
    const uint32_t width = token_tiles_ - first < band_ ? token_tiles_ - first : band_;
    return {static_cast<int>(rest / width), static_cast<int>(first + rest % width)};
  }

 private:
  // A wave of the largest tiles is then about as tall as it is wide.
  static constexpr int kBandTokens = 2048;

  uint32_t token_tiles_;
  uint32_t band_;  // in tiles
  uint32_t output_tiles_;
};

}  // namespace phi::linear
