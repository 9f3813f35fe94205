// On the GPU the slots are cut into chunks. A table holds each chunk's count for each expert, and
// then the count of the chunks before it, which is all that a chunk needs to rank its own slots.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/moe/tuning.h"
#include "phi/common/numeric.h"

namespace phi::moe {

// The 16-bit counts that a thread loads at once.
inline constexpr int kCountsPerVector = 8;

struct ChunkPlan {
  // If `overwrites_ids`, no block may read another's slots while it writes its own.
  ChunkPlan(int64_t slots, int64_t expert_count, bool overwrites_ids)
      : experts(expert_count), has_tiles(experts <= kMostTileExperts) {
    if (has_tiles) {
      chunk_slots =
          int64_t{kTileThreads} * (slots <= kMostSlotsInShortTiles ? kShortSteps : kLongSteps);
    } else {
      const int64_t most_chunks =
          std::max<int64_t>((kCountsPerSlot * slots + kFreeCounts) / experts, 1);
      chunk_slots = std::max<int64_t>(numeric::DivUp(slots, most_chunks), kFewestChunkSlots);
    }
    chunks = std::max<int64_t>(numeric::DivUp(slots, chunk_slots), 1);
    is_one_launch = has_tiles && chunks <= (overwrites_ids ? 1 : kMostTilesInOneLaunch);
    is_small_table =
        has_tiles && chunks <= kMostSmallTiles && padded_chunks() * experts <= kMostSmallCounts;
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
