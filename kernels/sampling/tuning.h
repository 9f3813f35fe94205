// The samplers' tuning, from timings on an H100. None of it bears on a token.
#pragma once

#include <cstdint>

#include "phi/primitives/cluster_limits.h"

namespace phi::sampling::tuning {

// How a kernel trades its threads for registers.
struct Budget {
  int registers;
  // Up to this many tiles for each SM, time is latency, so each warp gets one tile.
  int few_tiles_per_sm;
  // From this many tiles for each SM, a warp takes twice kVectorsPerWarp, or never if it is 0. That
  // suits a kernel of two passes, since fewer warps then repeat a row's many serial steps.
  int many_tiles_per_sm;
  int warps_for_many;  // in a block, from then on

  // An SM must hold two such blocks.
  constexpr int paired_warps() const { return 1024 / registers; }
};
// Enough to hold a tile without spilling it, and few enough for three blocks of 256 on an SM.
inline constexpr Budget kOnePass{80, 32, 0, 8};
inline constexpr Budget kTwoPasses{kOnePass.registers, 32, 188, 8};
// sample_logits has more state, which would spill. An SM then holds five blocks of 128.
inline constexpr Budget kLogits{96, 16, 32, 4};

// A warp otherwise takes 8 KiB. The rows in flight then still fit in L2.
inline constexpr int kVectorsPerWarp = 512;

// A cluster of more than 8 blocks shortens a row's latency, but costs throughput.
inline constexpr int kMostBlocksForFewRows = kps::kMostClusterBlocks;
inline constexpr int kMostBlocksForManyRows = kps::kPortableClusterBlocks;

// Warps that read in a block. While SMs would otherwise stand idle, a row spreads over twice the
// blocks.
inline constexpr int kBusyWarps = 8;
inline constexpr int kBusyWarpsWithIdleSms = 4;
// It takes this many to search a tile in one step, even if some have no span to read.
inline constexpr int kSearchWarps = 8;

// The first reread covers one part in so many of a row, which settles most candidates of a flat
// one.
inline constexpr int kRereadParts = 4;
// If no lane has more tokens than this ahead of a cut, it is cheaper to load those again one by one
// than to compute the weights of the whole tile.
inline constexpr uint32_t kFewInALane = 6;

// A warp takes a whole row of up to this many tokens, in any batch. With more, a team's latency is
// shorter, until there are too many rows for the teams to take at once.
inline constexpr int kMostWarpTokensForFewRows = 512;
inline constexpr int kMostWarpTokens = 2048;
inline constexpr int kWarpRowsPerSm = 3;
// Under graph capture each block opens the generator with an atomic, so they take rows in turn.
inline constexpr int kWarpRowBlocksPerSm = 32;

}  // namespace phi::sampling::tuning
