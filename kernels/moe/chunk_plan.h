// On the GPU, with up to kMostTileExperts, the slots are cut into chunks. A table holds each
// chunk's count for each expert, and then the count of the chunks before it, which is all that a
// chunk needs to rank its own slots.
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
      : experts(expert_count),
        chunk_slots(int64_t{kTileThreads} *
                    (slots <= kMostSlotsInShortTiles ? kShortSteps : kLongSteps)),
        chunks(std::max<int64_t>(numeric::DivUp(slots, chunk_slots), 1)),
        is_one_launch(chunks <= (overwrites_ids ? 1 : kMostTilesInOneLaunch)),
        is_small_table(chunks <= kMostSmallTiles && padded_chunks() * experts <= kMostSmallCounts) {
  }

  int64_t padded_chunks() const {
    return numeric::DivUp(chunks, kCountsPerVector) * kCountsPerVector;
  }

  // The scratch holds the table and its totals. A small table may instead be 16-bit counts for the
  // padded chunks.
  size_t ScratchBytes(size_t id_bytes) const {
    if (is_one_launch) return 0;
    return experts * std::max((chunks + 1) * id_bytes, padded_chunks() * sizeof(uint16_t));
  }

  int64_t experts;
  int64_t chunk_slots;
  int64_t chunks;
  bool is_one_launch;
  bool is_small_table;
};

}  // namespace phi::moe
