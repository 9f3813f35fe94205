// The row engine's tuning, from timings on an H100. Only the first group bears on a result's bits.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/primitives/cluster_limits.h"

namespace phi::funcs::detail {

// These cut a long row into segments, whose totals are added in order.
// With 64 registers a thread, an SM holds two blocks of this size.
inline constexpr int kMostRowThreads = 512;
// Vectors per thread. More would spill.
inline constexpr int kMostDepth = 4;
// A larger cluster would need blocks of half the size.
inline constexpr int kMostRowBlocks = kps::kPortableClusterBlocks;
// Side by side along y, which makes the largest block that CUDA allows.
inline constexpr int kMostBlockSegments = 2;

// Short rows share a block up to this size, since an SM holds only so many blocks.
inline constexpr int kFewestBlockThreads = 128;
// About as many threads as an SM's registers hold, at 64 each.
inline constexpr int kResidentThreadsPerSm = 1024;

// So few rows take less time than the next kernel needs to launch, so it is let in at once. In a
// decode step, that is a product which then fetches its weights.
inline constexpr int kMostRowsToLetNextStart = 64;

// Unaligned rows cost more instructions for each vector, so in a large batch they take more vectors
// per thread, once the row is long enough to keep a warp busy at that depth.
struct UnalignedVectors {
  static constexpr int kForMostDepth = 64;
  static constexpr int kForTwoIfLight = 16;
  static constexpr int kForTwoIfHeavy = 256;  // an op that is bound by memory gains later
};

// How far ahead of the rows in registers L2 is asked to fetch.
struct Lookahead {
  static constexpr int64_t kFewestRowBytes = 1024;  // less is too little for a request of its own
  // More is evicted before it is used, and in a short launch holds up the first rows.
  static constexpr int64_t kLeastBytes = 1 << 20;
  static constexpr int64_t kMostBytes = 2 << 20;
  static constexpr int64_t kPartsOfInput = 8;
};

// How many threads of an SM should load at once, in an op that is bound by memory. With L2 fetching
// ahead, more slow DRAM down. An input that the kernel before may have left in L2 can use more.
struct LoadingThreads {
  static constexpr int kFromDram = 1024;
  static constexpr int kFromL2 = 1536;
  static constexpr int64_t kBytesInL2 = 32 << 20;
};

}  // namespace phi::funcs::detail
