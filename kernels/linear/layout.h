// What the host tells a kernel with a ring about its tiles and its shared memory.
#pragma once

#include <array>
#include <map>

#include "kernels/linear/tile_order.h"

namespace phi::linear {

inline constexpr int kStageBarrierBytes = 16;  // one says that it is full, and one that it is empty
// Of a block's first weights: about what DRAM can bring while a norm runs. More only gets in that
// kernel's way.
inline constexpr int kEarlyBytes = 32 << 10;
// From this many tokens on, a tile's results leave through shared memory, so many at a time.
inline constexpr int kStagedTokens = 128;
// From this many, L2 is the limit unless blocks share their loads.
inline constexpr int kLeastSharedTokens = 16;

// Blocks with neighbouring tiles. Those that need the same panel take turns to load it for all.
struct Cluster {
  HOSTDEVICE int size() const { return 1 << (outputs_shift + tokens_shift); }

  // It has 2^outputs_shift tiles along the outputs, which ranks count first.
  int outputs_shift;
  int tokens_shift;
};

// How many SMs can be at work at once.
struct Sms {
  int ClustersOf(int size) const { return (size == 4 ? in_fours : all) / size; }

  int all;
  int in_fours;  // a cluster lies within a GPC, so some are left over
};

struct Tiling {
  int shape;    // among the kernel's
  int tokens;   // the most in a tile; TMA is slow to fill rows that do not exist, so a shape may
                // have more
  int rows;     // of weights in a tile; a multiple of 8
  int outputs;  // the same, or half if they are gated
  Cluster cluster;
  TileOrder order;  // of the clusters' tiles
  int blocks;
  int panel_bytes;
  int panels;  // in a stage of the ring
  int stages;
  int early_panels;  // of weights, that L2 fetches while the kernel ahead still runs
  int shared_bytes;
};

inline constexpr Cluster kClusters[] = {{0, 0}, {1, 0}, {1, 1}, {2, 0}, {0, 1}};

// What an H100 moves in a clock cycle, in bytes.
inline constexpr float kFromDram = 1700;
inline constexpr float kFromL2 = 6000;
inline constexpr float kIntoOneSm = 75;

// All but the ring, for tiles of up to `most_tokens`. It has no blocks if the cluster does not
// suit.
Tiling TilingOf(int shape, int most_tokens, int rows, Cluster cluster, int tokens, int outputs,
                bool is_gated, Sms sms);

// A search takes longer than a launch, and an engine asks for the same few shapes again and again.
template <size_t kNumbers, typename Search>
auto Remembered(const std::array<int, kNumbers>& key, Search search) {
  constexpr size_t kMostRemembered = 1024;
  thread_local std::map<std::array<int, kNumbers>, decltype(search())> chosen;
  if (const auto found = chosen.find(key); found != chosen.end()) return found->second;
  if (chosen.size() == kMostRemembered) chosen.clear();
  return chosen.emplace(key, search()).first->second;
}

}  // namespace phi::linear
