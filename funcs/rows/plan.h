// How the GPU shares out a row.
//
// Within a segment, a reduction is a perfect binary tree over the vectors, whichever threads hold
// them. Segments are then combined in order. So only the segments bear on a result's bits, and they
// depend on the row's length alone.
#pragma once

#include <algorithm>
#include <cstdint>

#include "phi/common/numeric.h"

namespace phi::funcs::detail {

inline constexpr int kMostRowThreads = 512;
inline constexpr int kFewestBlockThreads = 128;  // short rows share a block
inline constexpr int kMostDepth = 4;             // vectors per thread
inline constexpr int kMostRowBlocks = 8;
inline constexpr int kMostBlockSegments = 2;  // side by side along y, in a cluster

struct Segments {
  int64_t count;
  int vectors;  // in each; the last may have fewer
};

inline Segments SegmentsOf(int64_t vectors, bool has_clusters) {
  constexpr int64_t kLongest = kMostRowThreads * kMostDepth;
  // A cluster's blocks are kept to half that, so that an SM has room for two.
  int64_t count = 1;
  while (has_clusters && count < kMostRowBlocks && count * kLongest / 2 < vectors) count *= 2;
  if (has_clusters && count * kLongest < vectors) count *= kMostBlockSegments;
  count = std::max(count, numeric::DivUp(vectors, kLongest));
  if (count == 1) return {1, static_cast<int>(vectors)};
  // Whole warps at a depth of 2 or 4.
  constexpr int64_t kStep = 32 * kMostDepth;
  return {count, static_cast<int>(numeric::DivUp(vectors, count * kStep) * kStep)};
}

// A power of two up to a warp, or whole warps.
inline int ThreadsFor(int vectors, int depth) {
  int threads = 1;
  while (threads * depth < vectors) threads += std::min(threads, 32);
  return threads;
}

// How many rows ahead L2 is asked to fetch. The figures are from an H100.
inline int LookaheadFor(int64_t rows, int64_t row_bytes, bool fits_at_once) {
  if (row_bytes < 1024) return 0;  // too little for a request of its own
  if (fits_at_once) return static_cast<int>(rows);
  // More is evicted before it is used, and in a short launch holds up the first rows.
  const int64_t bytes = std::clamp<int64_t>(rows * row_bytes / 8, 1 << 20, 2 << 20);
  return static_cast<int>(numeric::DivUp(bytes, row_bytes));
}

// How many blocks an SM should run of an op that is bound by memory, whose rows L2 fetches ahead.
// More would slow DRAM down. An input that the kernel before may have left in L2 can use more.
inline int BlocksPerSm(int64_t input_bytes, int loading_threads) {
  const int sm_threads = input_bytes < 32 << 20 ? 1536 : 1024;
  return (sm_threads + loading_threads / 2) / loading_threads;
}

}  // namespace phi::funcs::detail
