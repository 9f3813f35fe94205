// The Hopper kernel's sizes, and the shared memory through which its roles talk.
#pragma once

#include "kernels/attention/common/bias.cuh"
#include "kernels/attention/paged/call.h"
#include "phi/primitives/bulk_copy.cuh"
#include "phi/primitives/wgmma.cuh"

namespace phi::attention::paged::hopper {

// Only the dense ops have a bias. Its code would slow the others down.
template <typename Element, int kItsHead, bool kItHasBias>
struct Plan {
  using T = Element;
  static constexpr int kHead = kItsHead;
  static constexpr bool kHasBias = kItHasBias;
  static constexpr bool kCanStageBias = kHasBias;
  // Two consumer warpgroups have the registers for both a split's sums and the mean before it.
  static constexpr int kGroups = 2;
  static constexpr int kRows = kGroups * kps::kWarpgroupRows;
  static constexpr int kKeys = 64;
  static constexpr int kStages = kHead == 256 ? 2 : (kHead == 128 ? 6 : 12);  // as many as fit
  // They take tiles in turn. With more than there are stages, one could get a whole ring ahead.
  static constexpr int kLoaders = std::min(3, kStages);
  static_assert(kStages % kLoaders == 0, "A stage is always filled by the same loader");
  static constexpr int kTilesInFlight =
      numeric::DivUp(kBytesInFlight, 2 * kKeys * kHead * sizeof(T));
  static constexpr int kJobStages = 4;

  static constexpr int kConsumerWarps = kGroups * 4;
  static constexpr int kThreads = (kGroups + 1) * kps::kWarpgroupSize;
  static constexpr int kBlocksPerSm = 1;
  static constexpr int kProducerRegisters = 56;
  static constexpr int kRegisters = 224;
  using KeyTile = kps::SharedTile<T, kKeys, kHead>;

  struct Shared {
    // Side 0 is K, and 1 is V.
    __device__ const auto& RingOf(int side) const { return side == 0 ? k_ring : v_ring; }
    __device__ KeyTile& TileOf(int side, uint32_t step) {
      return (side == 0 ? k : v)[step % kStages];
    }
    __device__ kps::Mbarrier Landed(int side, uint32_t step) const {
      return {kps::SharedAddress(&landed[step % kStages][side])};
    }
    __device__ KeyBiases<kKeys>& BiasesOf(uint32_t step) {
      return biases[kHasBias ? step % kStages : 0];
    }
    __device__ kps::Mbarrier Guessed() const { return {kps::SharedAddress(&guessed)}; }

    kps::SharedTile<T, kRows, kHead> q;
    KeyTile k[kStages];
    KeyTile v[kStages];
    KeyBiases<kKeys> biases[kHasBias ? kStages : 1];
    kps::StageRing<kStages> k_ring;
    kps::StageRing<kStages> v_ring;
    Job jobs[kJobStages];
    kps::StageRing<kJobStages> job_ring;   // to the consumers
    kps::StageRing<kJobStages> load_ring;  // to the loaders
    uint64_t landed[kStages][2];  // barriers for K and V tiles that need work before they are full
    Job guess;                    // of the first job
    uint64_t guessed;             // its barrier
  };
};

struct Maps {
  kps::TensorMap k;
  kps::TensorMap v;
  int box_rows;  // that one copy brings; 0 if TMA cannot read the caches
};

// Whether the second group, which a job of few rows leaves idle, widens the tiles that all rows
// see. The loaders alone would take twice as long as memory does.
__device__ inline bool IdleGroupWidens(const Batch& p, const Maps& maps, const Job& job) {
  return p.is_e4m3 && maps.box_rows != 0 && job.rows <= kps::kWarpgroupRows;
}

}  // namespace phi::attention::paged::hopper
