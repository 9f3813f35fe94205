// The Hopper kernel's sizes, and the shared memory through which its two roles talk.
#pragma once

#include "kernels/attention/common/scores.cuh"
#include "kernels/attention/hopper/tuning.h"
#include "phi/primitives/bulk_copy.cuh"
#include "phi/primitives/wgmma.cuh"

namespace phi::attention::hopper {

template <typename Element, int kItsHead, BiasKind kItsBias, Shape kShape = Shape::kUsual>
struct Plan {
  using T = Element;
  static constexpr int kHead = kItsHead;
  static constexpr BiasKind kBias = kItsBias;
  static constexpr Tuning kTuning = TuningFor(kHead, kBias, kShape);
  static constexpr int kGroups = kTuning.groups;
  static constexpr int kBlocksPerSm = kTuning.blocks_per_sm;
  static constexpr int kKeys = kTuning.keys;
  static constexpr int kKeyStages = kTuning.key_stages;
  static constexpr bool kOverlaps = kTuning.overlaps;
  static constexpr bool kHoldsQueries = kTuning.holds_queries;
  static constexpr int kQueryStages = 2;

  static constexpr int kQueries = kGroups * kps::kWarpgroupRows;
  static constexpr int kThreads = (kGroups + 1) * kps::kWarpgroupSize;
  // The threads start with equal shares of the 65,536, and the producer passes most of its on.
  static constexpr int kProducerRegisters = kGroups * kBlocksPerSm == 2 ? 56 : 32;
  static constexpr int kRegisters =
      (65536 / kBlocksPerSm / kThreads / 8 * 8 * (kGroups + 1) - kProducerRegisters) / kGroups / 8 *
      8;

  using QueryTile = kps::SharedTile<T, kQueries, kHead>;
  using KeyTile = kps::SharedTile<T, kKeys, kHead>;
  using BiasTile = kps::SharedTile<T, kQueries, kKeys>;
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
  uint32_t non_finite_jobs[P::kGroups];  // a bit for each job in which a result was not finite
};

// An operand has a map unless TMA cannot read it.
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
