// The routing kernels' tuning, from timings on an H100. None of it bears on a result.
#pragma once

#include <cstdint>

namespace phi::moe {

// Up to so many experts, a chunk is a block's tile. Its warps' 16-bit counters then take 32 KB of
// shared memory, which leaves room for two blocks on an SM.
inline constexpr int kMostTileExperts = 1024;
inline constexpr int kTileThreads = 512;

// The slots of each thread. Short tiles spread a small input over more of the card, and long ones
// keep the table of a large input small.
inline constexpr int kShortSteps = 2;
inline constexpr int kLongSteps = 8;
inline constexpr int64_t kMostSlotsInShortTiles = 1 << 18;

// Counting this many tiles again in every block costs less than two more launches.
inline constexpr int kMostTilesInOneLaunch = 12;
// Adding up a table of this size in every block costs less than one more launch, for the scan.
inline constexpr int kMostSmallTiles = 64;
inline constexpr int kMostSmallCounts = 1 << 14;

}  // namespace phi::moe
