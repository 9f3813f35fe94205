// How the GPU shares out a row.
//
// Within a segment, a reduction is a perfect binary tree over the vectors, whichever threads hold
// them. Segments are then combined in order. So only the segments bear on a result's bits, and they
// depend on the row's length alone.
//
// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>
#include <cstdint>

#include "phi/common/numeric.h"
#include "phi/funcs/rows/tuning.h"

namespace phi::funcs::detail {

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

// The size of a streamed row's team: the one that takes the fewest rounds, over all waves of rows.
inline int StreamingBlocks(int64_t rows, int64_t segments, int64_t resident_blocks, int most) {
  const auto rounds = [&](int blocks) {
    // Large clusters leave about a tenth of the SMs unused, and a row's start costs about a round.
    const int64_t usable = blocks > 2 ? resident_blocks * 10 / 11 : resident_blocks;
    return numeric::DivUp(rows * blocks, usable) * (numeric::DivUp(segments, blocks) + 1);
  };
  int best = 1;
  for (int blocks = 2; blocks <= most; blocks *= 2) {
    if (rounds(blocks) < rounds(best)) best = blocks;
  }
  return best;
}

// How many rows ahead L2 is asked to fetch.
inline int LookaheadFor(int64_t rows, int64_t row_bytes, bool fits_at_once) {
  if (row_bytes < Lookahead::kFewestRowBytes) return 0;
  if (fits_at_once) return static_cast<int>(rows);
  const int64_t bytes = std::clamp(rows * row_bytes / Lookahead::kPartsOfInput,
                                   Lookahead::kLeastBytes, Lookahead::kMostBytes);
  return static_cast<int>(numeric::DivUp(bytes, row_bytes));
}

// How many blocks an SM should run of an op that is bound by memory.
inline int BlocksPerSm(int64_t input_bytes, int loading_threads) {
  const int sm_threads = input_bytes < LoadingThreads::kBytesInL2 ? LoadingThreads::kFromL2
                                                                  : LoadingThreads::kFromDram;
  return (sm_threads + loading_threads / 2) / loading_threads;
}

}  // namespace phi::funcs::detail
