// Barriers in shared memory, from sm_80 on. From sm_90 on they count bytes as well as arrivals, and
// reach across a cluster.
//
// Internal names: SharedAddress.
#pragma once

#include <cstdint>
#include <cuda/ptx>

#include "phi/primitives/warp.cuh"

namespace phi::kps {

// What PTX takes for a pointer to shared memory.
__device__ inline uint32_t SharedAddress(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

namespace details {

// The way back, for cuda::ptx, which takes pointers. The compiler drops the round trip.
template <typename T>
__device__ T* SharedPointer(uint32_t address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

}  // namespace details

// A handle to 8 bytes of shared memory. A phase ends once its arrivals and bytes are all in.
struct Mbarrier {
  // A block barrier must come between this and any other use.
  __device__ void Init(int arrivals) const {
    cuda::ptx::mbarrier_init(word(), arrivals);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    cuda::ptx::fence_mbarrier_init(cuda::ptx::sem_release, cuda::ptx::scope_cluster);
#endif
  }

  __device__ void Arrive() const { cuda::ptx::mbarrier_arrive(word()); }
  // Two arrivals: one when the cp.async copies that this thread has begun are done, and one now,
  // for its plain stores. Without .noinc the pair would count as one, but synccheck rejects that.
  static constexpr int kArrivalsAfterCopies = 2;
  __device__ void ArriveAfterCopies() const {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address) : "memory");
    Arrive();
  }
  // On the barrier at the same place in another block of the cluster.
  __device__ void ArriveInBlock(int rank) const {
    asm volatile(
        "{ .reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
        " mbarrier.arrive.shared::cluster.b64 _, [far]; }" ::"r"(address),
        "r"(rank)
        : "memory");
  }
  __device__ void ArriveAndExpect(int bytes) const {
    cuda::ptx::mbarrier_arrive_expect_tx(cuda::ptx::sem_release, cuda::ptx::scope_cta,
                                         cuda::ptx::space_shared, word(), bytes);
  }
  // One lane arrives for its whole warp, and announces the bytes that a copy will bring.
  __device__ void ArriveForWarpAndExpect(int bytes) const {
    cuda::ptx::mbarrier_arrive(word(), kWarpSize - 1);
    ArriveAndExpect(bytes);
  }

  // Until the phase with this number has ended. It must be the current phase or the one before.
  __device__ void Wait(uint32_t phase) const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    while (!cuda::ptx::mbarrier_try_wait_parity(word(), phase & 1)) {
    }
#else
    while (!cuda::ptx::mbarrier_test_wait_parity(word(), phase & 1)) __nanosleep(20);
#endif
  }

  __device__ uint64_t* word() const { return details::SharedPointer<uint64_t>(address); }

  uint32_t address;
};

// The barriers of a ring of buffers in shared memory, which producer warps fill and consumer warps
// read. Both sides count their steps from 0, and step i uses buffer i % kStages. Every lane arrives
// for itself: that is no slower than electing one, and racecheck can follow it.
template <int kStages>
class StageRing {
 public:
  __device__ static int StageOf(uint32_t step) { return static_cast<int>(step % kStages); }

  // By one thread, before a block barrier.
  __device__ void Init(int producer_warps, int consumer_warps) const {
    for (int stage = 0; stage < kStages; ++stage) {
      Full(stage).Init(producer_warps * kWarpSize);
      Empty(stage).Init(consumer_warps * kWarpSize);
    }
  }

  // A producer warp waits, and then arrives on what this returns.
  __device__ Mbarrier WaitUntilEmpty(uint32_t step) const {
    Empty(step).Wait(step / kStages - 1);
    return Full(step);
  }

  __device__ void WaitUntilFull(uint32_t step) const { Full(step).Wait(step / kStages); }
  // For a producer that paces itself by an earlier step, less than a ring back, which is another
  // warp's. That warp may refill the stage meanwhile, but not before it has been released.
  __device__ void WaitUntilItWasFull(uint32_t step) const {
    const uint32_t parity = step / kStages & 1;
    while (!cuda::ptx::mbarrier_try_wait_parity(Full(step).word(), parity) &&
           !cuda::ptx::mbarrier_test_wait_parity(Empty(step).word(), parity)) {
    }
  }
  __device__ void WarpRelease(uint32_t step) const { Empty(step).Arrive(); }

 private:
  __device__ Mbarrier Full(uint32_t step) const { return {SharedAddress(full_ + StageOf(step))}; }
  __device__ Mbarrier Empty(uint32_t step) const { return {SharedAddress(empty_ + StageOf(step))}; }

  uint64_t full_[kStages];
  uint64_t empty_[kStages];
};

}  // namespace phi::kps
