// The samplers' tuning, from timings on an H100. None of it bears on a token.
#pragma once

#include <cstdint>

#include "phi/primitives/cluster_limits.h"

namespace phi::sampling::tuning {

// Enough to hold a tile without spilling it, and few enough for three blocks of 256 on an SM.
inline constexpr int kRegisters = 80;

// Up to this many tiles for each SM, time is latency, so each warp gets one tile.
inline constexpr int kFewTilesPerSm = 32;
// With more, a warp takes 8 KiB. Fewer warps then repeat a row's serial steps, yet the rows in
// flight still fit in L2.
inline constexpr int kVectorsPerWarp = 512;
// From this many rows for each SM, a warp takes that much for each pass, since each adds such
// steps.
inline constexpr double kSpareRowsPerSm = 1.5;

// A cluster of more than 8 blocks shortens a row's latency, but costs throughput.
inline constexpr int kMostBlocksForFewRows = kps::kMostClusterBlocks;
inline constexpr int kMostBlocksForManyRows = kps::kPortableClusterBlocks;

// Warps that read in a block. While SMs would otherwise stand idle, a row spreads over twice the
// blocks.
inline constexpr int kBusyWarps = 8;
inline constexpr int kBusyWarpsWithIdleSms = 4;
// It takes this many to search a tile in one step, even if some have no span to read.
inline constexpr int kSearchWarps = 8;
// At kRegisters, an SM holds two blocks of twelve warps, but only one of sixteen.
inline constexpr int kPairedBlockWarps = 12;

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
