// On the GPU the slots are cut into chunks. A table holds each chunk's count for each expert, and
// then the count of the chunks before it, which is all that a chunk needs to rank its own slots.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "phi/common/numeric.h"

namespace phi::moe {

// Up to so many experts, a chunk is a block's tile, with its counters in shared memory.
inline constexpr int kMostTileExperts = 1024;
inline constexpr int kTileThreads = 512;
// The slots of each thread. Short tiles spread a small input over more of the card.
inline constexpr int kShortSteps = 2;
inline constexpr int kLongSteps = 8;
// The 16-bit counts that a thread loads at once.
inline constexpr int kCountsPerVector = 8;
inline constexpr int kMostSmallCounts = 1 << 14;

struct ChunkPlan {
  // If `overwrites_ids`, no block may read another's slots while it writes its own.
  ChunkPlan(int64_t slots, int64_t expert_count, bool overwrites_ids)
      : experts(expert_count), has_tiles(experts <= kMostTileExperts) {
    if (has_tiles) {
      chunk_slots = int64_t{kTileThreads} * (slots <= 1 << 18 ? kShortSteps : kLongSteps);
    } else {
      // Longer chunks keep the table in proportion to the input.
      const int64_t most_chunks = std::max<int64_t>(2 * (slots + (1 << 17)) / experts, 1);
      chunk_slots = std::max<int64_t>(numeric::DivUp(slots, most_chunks), 256);
    }
    chunks = std::max<int64_t>(numeric::DivUp(slots, chunk_slots), 1);
    // Counting a few slots again in every block costs less than two more launches.
    is_one_launch = has_tiles && chunks <= (overwrites_ids ? 1 : 12);
    // And adding up a small table in every block costs less than one more.
    is_small_table = has_tiles && chunks <= 64 && padded_chunks() * experts <= kMostSmallCounts;
  }

  int64_t padded_chunks() const {
    return numeric::DivUp(chunks, kCountsPerVector) * kCountsPerVector;
  }

  // The scratch holds, in order: each expert's start and their end, if there are no tiles; the
  // table; and its totals. A small table may instead be 16-bit counts for the padded chunks.
  int64_t start_count() const { return has_tiles ? 0 : experts + 1; }
  size_t ScratchBytes(size_t id_bytes) const {
    if (is_one_launch) return 0;
    return start_count() * sizeof(int64_t) +
           experts * std::max((chunks + 1) * id_bytes, padded_chunks() * sizeof(uint16_t));
  }

  int64_t experts;
  bool has_tiles;
  bool is_one_launch;
  bool is_small_table;
  int64_t chunk_slots;
  int64_t chunks;
};

}  // namespace phi::moe
