// Barriers in shared memory that count bytes as well as arrivals. Hopper only.
#pragma once

#include <cstdint>

#include "phi/primitives/warp.cuh"

namespace phi::kps {

// What PTX takes for a pointer to shared memory.
__device__ inline uint32_t SharedAddress(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// A handle to 8 bytes of shared memory. A phase ends once its arrivals and bytes are all in.
struct Mbarrier {
  // A block barrier must come between this and any other use.
  __device__ void Init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals));
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  __device__ void Arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }
  __device__ void ArriveAndExpect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  // One lane arrives for its whole warp, and announces the bytes that a copy will bring.
  __device__ void ArriveForWarpAndExpect(int bytes) const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0], 31;" ::"r"(address) : "memory");
    ArriveAndExpect(bytes);
  }

  // Until the phase with this number has ended. It must be the current phase or the one before.
  __device__ void Wait(uint32_t phase) const {
    uint32_t has_ended = 0;
    while (has_ended == 0) {  // NOLINT(bugprone-infinite-loop): the asm sets it
      asm volatile(
          "{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;"
          " selp.u32 %0, 1, 0, done; }"
          : "=r"(has_ended)
          : "r"(address), "r"(phase & 1)
          : "memory");
    }
  }

  uint32_t address;
};

// The barriers of a ring of buffers in shared memory, which some warps fill while others read.
// Both sides count their steps from 0, and step i uses buffer i % kStages. Every lane arrives
// for itself: that is no slower than electing one, and racecheck can follow it.
template <int kStages>
class StageRing {
 public:
  __device__ static int StageOf(uint32_t step) { return static_cast<int>(step % kStages); }

  // By one thread, before a block barrier.
  __device__ void Init(int filling_warps, int reading_warps) const {
    for (int stage = 0; stage < kStages; ++stage) {
      Full(stage).Init(filling_warps * kWarpSize);
      Empty(stage).Init(reading_warps * kWarpSize);
    }
  }

  // A filling warp waits, and then arrives on what this returns.
  __device__ Mbarrier WaitUntilEmpty(uint32_t step) const {
    Empty(step).Wait(step / kStages - 1);
    return Full(step);
  }

  __device__ void WaitUntilFull(uint32_t step) const { Full(step).Wait(step / kStages); }
  __device__ void WarpRelease(uint32_t step) const { Empty(step).Arrive(); }

 private:
  __device__ Mbarrier Full(uint32_t step) const { return {SharedAddress(full_ + StageOf(step))}; }
  __device__ Mbarrier Empty(uint32_t step) const { return {SharedAddress(empty_ + StageOf(step))}; }

  uint64_t full_[kStages];
  uint64_t empty_[kStages];
};

}  // namespace phi::kps
