// How the Hopper kernel cuts a product into tiles. None of this bears on a result's bits.
#pragma once

#include <array>

#include "kernels/linear/layout.h"

namespace phi::linear::hopper {

// A tile has up to 64 rows of weights for each consumer warpgroup. There is a kernel for each
// shape.
struct TileShape {
  int groups;
  int tokens;
};
inline constexpr std::array<TileShape, 7> kShapes = {
    {{1, 8}, {1, 32}, {1, 64}, {1, 128}, {2, 128}, {2, 256}, {3, 128}}};

inline constexpr int kPanelDepth = 64;  // of K, which is 128 bytes of each row
inline constexpr int kPanelRowBytes = 128;
inline constexpr int kMostStages = 12;
inline constexpr int kBarrierBytes = 1024;  // so that the tiles after them are aligned

Tiling ChooseTiling(int tokens, int outputs, int depth, bool is_gated, Sms sms);

}  // namespace phi::linear::hopper
