// The resident kernels' ring of stages. Unlike kps::StageRing, the host chooses its length, and a
// stage is free only when every block of the cluster has read it, since each fills part of the
// others'.
#pragma once

#include "kernels/linear/layout.h"
#include "phi/primitives/bulk_copy.cuh"
#include "phi/primitives/wgmma.cuh"

namespace phi::linear {

struct Maps {
  kps::TensorMap weight;
  kps::TensorMap x;
};

// Each role has its own, and goes through the same stages in the same order.
class Ring {
 public:
  // Shared addresses.
  __device__ Ring(const Tiling& tiling, uint32_t barriers, uint32_t stages)
      : tiling_(tiling), barriers_(barriers), first_(stages), address_(stages) {}

  // By one thread for each stage, before a barrier for the cluster.
  __device__ void Init(int stage, int producer_arrivals, int consumer_warps) const {
    Full(stage).Init(producer_arrivals);
    Empty(stage).Init(consumer_warps * tiling_.cluster.size());
  }

  __device__ int stage() const { return stage_; }
  __device__ uint32_t address() const { return address_; }
  __device__ kps::Mbarrier empty() const { return Empty(stage_); }
  __device__ void Advance() {
    address_ += tiling_.panels * tiling_.panel_bytes;
    if (++stage_ < tiling_.stages) return;
    address_ = first_;
    stage_ = 0;
    ++lap_;
  }

  // A producer then announces its bytes on what this returns.
  __device__ kps::Mbarrier WaitUntilEmpty() const {
    Empty(stage_).Wait(lap_ - 1);
    return Full(stage_);
  }
  __device__ void WaitUntilFull() const { Full(stage_).Wait(lap_); }
  __device__ void WarpRelease(int stage) const {
    if (kps::LaneId() >= tiling_.cluster.size()) return;
    if constexpr (kps::kHasWgmma) {
      if (tiling_.cluster.size() > 1) return Empty(stage).ArriveInBlock(kps::LaneId());
    }
    Empty(stage).Arrive();
  }

 private:
  __device__ kps::Mbarrier Full(int stage) const {
    return {barriers_ + kStageBarrierBytes * stage};
  }
  __device__ kps::Mbarrier Empty(int stage) const {
    return {barriers_ + kStageBarrierBytes * stage + 8};
  }

  const Tiling& tiling_;
  uint32_t barriers_;
  uint32_t first_;
  uint32_t address_;  // of the present stage
  int stage_ = 0;
  uint32_t lap_ = 0;
};

// The blocks of a cluster that need the same panels of the weights, or of the tokens.
struct Sharers {
  __device__ static Sharers OfWeights(Cluster cluster, TileIndex place) {
    const uint32_t column = cluster.tokens_shift == 0 ? 1 : 1 | 1 << (1 << cluster.outputs_shift);
    return {1 << cluster.tokens_shift, place.of_tokens, column << place.of_outputs};
  }
  __device__ static Sharers OfTokens(Cluster cluster, TileIndex place) {
    const int count = 1 << cluster.outputs_shift;
    return {count, place.of_outputs, ((1U << count) - 1) << count * place.of_tokens};
  }

  // They take turns to copy a box for all, going by its `number`.
  __device__ void Copy(int number, uint32_t to, const kps::TensorMap& map, kps::TilePlace at,
                       kps::Mbarrier filled, kps::L2Policy policy) const {
    if (count == 1) {
      kps::BulkCopyBox(to, map, at, filled, policy);
    } else if ((number & (count - 1)) == turn) {
      kps::MulticastBox(to, map, at, filled, policy, ranks);
    }
  }

  int count = 1;
  int turn = 0;        // this block's
  uint32_t ranks = 1;  // a bit for each
};

}  // namespace phi::linear
