// The Hopper kernel's tuning, from timings on an H100. The tile of keys is the only size that bears
// on a result's bits, so it is the same in all the rows that one sequence could get in different
// batches.
#pragma once

#include <cstdint>

namespace phi::attention::hopper {

enum class BiasKind : uint8_t { kNone, kPerKey, kFull };

// The usual shape of job suits any problem. attention_gpu.cuh picks the others where they are
// faster.
enum class Shape : uint8_t { kUsual, kTwoGroups, kThreeGroups, kFourGroups, kCausal };

struct Tuning {
  int groups = 2;  // consumer warpgroups in a block, which share the keys
  int blocks_per_sm = 1;
  int keys = 64;  // in a tile
  int key_stages = 4;
  // A group has the registers for a tile's scores and the last tile's weights at once. It then
  // begins both products together, and takes each tile speculatively.
  bool overlaps = true;
  // In registers. With a narrow tile of keys, reading them again for each is half of the load on
  // shared memory.
  bool holds_queries = false;
};

// Four groups on an SM hide each other's waits best, but each then has few registers.
constexpr Tuning TuningFor(int head, BiasKind bias, Shape shape) {
  Tuning tuning;
  if (shape == Shape::kTwoGroups) {
    // For a head of 128, where the usual three would pad more, or share out less evenly.
    tuning.key_stages = 3;
  } else if (shape == Shape::kThreeGroups) {
    // Three groups have the registers to hold their queries, and the shared memory for a longer
    // ring.
    tuning.groups = 3;
    tuning.key_stages = 6;
    tuning.holds_queries = true;
  } else if (shape == Shape::kFourGroups) {
    // In one block, the four groups share each tile of keys, and need only one producer.
    tuning.groups = 4;
  } else if (shape == Shape::kCausal) {
    // Smaller jobs share out the uneven work better, and two groups have the registers for a wider
    // tile.
    tuning.keys = 128;
    tuning.key_stages = 2;
  } else if (head == 128) {
    // This head fills shared memory sooner, and a full bias's tiles take the third group's room.
    tuning.groups = bias == BiasKind::kFull ? 2 : 3;
    tuning.key_stages = 3;
  } else {
    // Two small blocks on an SM pad short sequences least. They can overlap only with a head of 32.
    tuning.blocks_per_sm = 2;
    tuning.overlaps = head == 32;
    if (head == 64 && bias == BiasKind::kFull) tuning.key_stages = 2;  // no more fit
  }
  return tuning;
}

// The time for each score in a job of three or four groups, beside that in one of two.
inline constexpr double kLargeJobCost = 0.87;

}  // namespace phi::attention::hopper
