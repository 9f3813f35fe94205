// The Hopper kernel's sizes, and the shared memory through which its two roles talk.
#pragma once

#include "kernels/attention/common/scores.cuh"
#include "phi/primitives/bulk_copy.cuh"
#include "phi/primitives/wgmma.cuh"

namespace phi::attention::hopper {

enum class BiasKind : uint8_t { kNone, kPerKey, kFull };

// The usual jobs suit any problem. The others are faster where attention_gpu.cuh picks them.
enum class Jobs : uint8_t { kUsual, kThreeGroups, kFourGroups, kCausal };

struct Sizes {
  int groups;  // of 64 queries, which share the keys
  int blocks_per_sm;
  int keys;  // in a tile
  int key_stages;
  // A group has the registers for a tile's scores and weights at once. It then scores one tile
  // while it sums the last, and weighs optimistically.
  bool overlaps;
  // In registers. With a narrow tile of keys, reading them again for each is half of the load on
  // shared memory.
  bool holds_queries = false;
};

// Chosen from timings on an H100. Four groups on an SM hide each other's waits best, but
// have few registers. The tile of keys is the only size that bears on a result's bits, so it is the
// same in all the jobs that a sequence could get in one batch or another.
constexpr Sizes SizesFor(int head, BiasKind bias, Jobs jobs) {
  if (jobs == Jobs::kThreeGroups) return {3, 1, 64, 6, true, true};
  if (jobs == Jobs::kFourGroups) return {4, 1, 64, 4, true};
  if (jobs == Jobs::kCausal) return {2, 1, 128, 2, true};
  if (head == 128) return {bias == BiasKind::kFull ? 2 : 3, 1, 64, 3, true};
  return {2, 2, 64, head == 64 && bias == BiasKind::kFull ? 2 : 4, head == 32};
}

template <typename Element, int kItsHead, BiasKind kItsBias, Jobs kJobs = Jobs::kUsual>
struct Plan {
  using T = Element;
  static constexpr int kHead = kItsHead;
  static constexpr BiasKind kBias = kItsBias;
  static constexpr int kGroups = SizesFor(kHead, kBias, kJobs).groups;
  static constexpr int kBlocksPerSm = SizesFor(kHead, kBias, kJobs).blocks_per_sm;
  static constexpr int kKeys = SizesFor(kHead, kBias, kJobs).keys;
  static constexpr int kKeyStages = SizesFor(kHead, kBias, kJobs).key_stages;
  static constexpr bool kOverlaps = SizesFor(kHead, kBias, kJobs).overlaps;
  static constexpr bool kHoldsQueries = SizesFor(kHead, kBias, kJobs).holds_queries;
  static constexpr int kQueryStages = 2;

  static constexpr int kQueries = kGroups * kps::kWarpgroupRows;
  static constexpr int kThreads = (kGroups + 1) * kps::kWarpgroupSize;
  // The threads start with equal shares of the 65,536, and the loaders pass most of theirs on.
  static constexpr int kLoaderRegisters = kGroups * kBlocksPerSm == 2 ? 56 : 32;
  static constexpr int kRegisters =
      (65536 / kBlocksPerSm / kThreads / 8 * 8 * (kGroups + 1) - kLoaderRegisters) / kGroups / 8 *
      8;

  using QueryTile = kps::SharedTile<T, kQueries, kHead>;
  using KeyTile = kps::SharedTile<T, kKeys, kHead>;
  using BiasTile = kps::SharedTile<T, kQueries, kKeys>;
};

// In units of log 2, and in an order that gives a lane its four of every 16 keys as one vector.
template <int kKeys>
struct KeyBiases {
  __device__ float& At(int key) { return fours[key / 16][key / 2 % 4][key / 8 % 2 * 2 + key % 2]; }

  AlignedVector<float, 4> fours[kKeys / 16][4];
};

template <typename P>
struct Stages {
  using BiasStage =
      std::conditional_t<P::kBias == BiasKind::kFull, typename P::BiasTile, KeyBiases<P::kKeys>>;

  typename P::QueryTile q[P::kQueryStages];
  typename P::KeyTile k[P::kKeyStages];
  typename P::KeyTile v[P::kKeyStages];
  BiasStage bias[P::kKeyStages];
  kps::StageRing<P::kQueryStages> q_ring;
  kps::StageRing<P::kKeyStages> k_ring;  // for the bias too
  kps::StageRing<P::kKeyStages> v_ring;
  uint32_t spoilt_turns[P::kGroups];  // a bit for each job in which a result was not finite
};

// An operand has a map unless the copy engine cannot read it.
enum Operand : uint8_t { kQ, kK, kV, kFullBias, kOperands };

template <typename P>
struct Arguments {
  kps::TensorMap maps[kOperands];
  Problem<typename P::T> problem;
  Schedule<P::kQueries> schedule;
  bool has_map[kOperands];
  bool has_output_vectors;
};

}  // namespace phi::attention::hopper
