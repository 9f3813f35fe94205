// The reductions' tuning, from timings on an H100. A number that shares out the work also sets the
// order of a sum, so those are constants, and never follow the card.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

namespace phi::funcs::detail {

inline constexpr int kReduceThreads = 256;
// The loads that a thread has in flight, which are called a batch. Either is 64 bytes of float32.
inline constexpr int kVectorsPerBatch = 4;
inline constexpr int kElementsPerBatch = 16;

// So many of a launch's first bytes are fetched into L2 while the kernel before is finishing.
inline constexpr int kHeadStartBytes = 4 << 20;

struct SweepTuning {
  // How far ahead a block asks L2 to fetch. More would be evicted before it is used.
  static constexpr int kLeadBytes = 2 << 20;
  // Larger blocks keep enough loads in flight by themselves, and lose by it.
  static constexpr int64_t kMostBlockBytes = 8192;
};

struct LongRowsTuning {
  // So many keep every SM busy to the end, so beyond it each block takes more batches.
  static constexpr int64_t kEnoughBlocks = 4096;
  static constexpr int64_t kMostBatchesPerPiece = 16;
  // A second launch costs as much as this many batches, so a shorter row stays in one piece.
  static constexpr int64_t kBatchesPerLaunch = 4;
  // This much in flight on each SM keeps memory at its fastest, unless the arithmetic needs hiding.
  static constexpr int kSmBytes = 64 << 10;
};

struct TileTuning {
  // So many threads keep memory busy, so beyond it each takes more batches.
  static constexpr int64_t kEnoughThreads = 1 << 17;
  // The blocks that run at once: four on each of 132 SMs. A last wave of only a few long blocks
  // would leave memory idle.
  static constexpr int64_t kWaveBlocks = 4 * 132;

  // A thread's batches, at most. The more totals it has to join at the end, the more it should
  // load.
  static constexpr int kMostBatchesInRows = 2;
  static constexpr int kMostBatchesOfElements = 4;
  static constexpr int kMostBatchesOfVectors = 8;

  // The lanes that read neighbouring memory, beyond which nothing is gained.
  static constexpr int kWidestRunInRows = 32;
  static constexpr int kWidestRunOfElements = 64;
  static constexpr int kWidestRunOfVectors = 16;
};

}  // namespace phi::funcs::detail
