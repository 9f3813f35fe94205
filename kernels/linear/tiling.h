// How the Hopper kernel cuts a product into tiles. None of this bears on a result's bits.
#pragma once

#include <array>

#include "kernels/linear/tile_order.h"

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
inline constexpr int kBarrierBytes = 1024;
// From this many tokens on, a tile's results leave through shared memory, so many at a time.
inline constexpr int kStagedTokens = 128;

// From this many, L2 is the limit unless blocks share their loads.
inline constexpr int kLeastSharedTokens = 32;

// Blocks with neighbouring tiles. Those that need the same panel take turns to load it for all.
struct Cluster {
  HOSTDEVICE int size() const { return 1 << (outputs_shift + tokens_shift); }

  // It has 2^outputs_shift tiles along the outputs, which ranks count first.
  int outputs_shift;
  int tokens_shift;
};

// How many SMs can be at work at once.
struct Sms {
  int all;
  int in_fours;  // a cluster lies within a GPC, so some are left over
};

struct Tiling {
  HOSTDEVICE int panel_bytes() const { return (rows + (tokens + 7) / 8 * 8) * kPanelRowBytes; }

  int shape;    // in kShapes
  int tokens;   // of a tile; TMA is slow to fill rows that do not exist, so a shape may have more
  int rows;     // of weights in a tile; a multiple of 8
  int outputs;  // the same, or half if they are gated
  Cluster cluster;
  TileOrder order;  // of the clusters' tiles
  int blocks;
  int panels;  // in a stage of the ring
  int stages;
  int early_panels;  // of weights, that L2 fetches while the kernel ahead still runs
  int shared_bytes;
};

Tiling ChooseTiling(int tokens, int outputs, int depth, bool is_gated, Sms sms);

}  // namespace phi::linear::hopper
