// The Hopper kernel's ring of stages. Unlike kps::StageRing, the host chooses its length, and a
// stage is free only when every block of the cluster has read it, since each fills part of the
// others'.
#pragma once

#include "kernels/linear/tiling.h"
#include "phi/primitives/mbarrier.cuh"

namespace phi::linear::hopper {

// Each role has its own, and goes through the same stages in the same order.
class Ring {
 public:
  // Shared addresses.
  __device__ Ring(const Tiling& tiling, uint32_t barriers, uint32_t stages)
      : tiling_(tiling), barriers_(barriers), first_(stages), address_(stages) {}

  // By one thread for each stage, before a barrier for the cluster.
  __device__ void Init(int stage, int producer_threads, int consumer_warps) const {
    Full(stage).Init(producer_threads);
    Empty(stage).Init(consumer_warps * tiling_.cluster.size());
  }

  __device__ int stage() const { return stage_; }
  __device__ uint32_t address() const { return address_; }
  __device__ void Advance() {
    address_ += tiling_.panels * tiling_.panel_bytes();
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
    if (tiling_.cluster.size() == 1) return Empty(stage).Arrive();
    Empty(stage).ArriveInBlock(kps::LaneId());
  }

 private:
  __device__ kps::Mbarrier Full(int stage) const { return {barriers_ + 16 * stage}; }
  __device__ kps::Mbarrier Empty(int stage) const { return {barriers_ + 16 * stage + 8}; }

  const Tiling& tiling_;
  uint32_t barriers_;
  uint32_t first_;
  uint32_t address_;  // of the present stage
  int stage_ = 0;
  uint32_t lap_ = 0;
};

}  // namespace phi::linear::hopper
