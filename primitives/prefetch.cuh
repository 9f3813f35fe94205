// Internal names: kLineBytes, PrefetchLineToL2, PrefetchLineToL2If.
#pragma once

#include <cstdint>

#include "phi/primitives/aligned_vector.h"

namespace phi::kps {

inline constexpr int kLineBytes = 128;  // of L2

// Asks L2 for the whole vectors among these bytes of global memory, without waiting. It reads
// nothing, so it may come before WaitForPriorKernel. One thread calls it. Only Hopper acts on it.
__device__ inline void PrefetchToL2([[maybe_unused]] const void* address,
                                    [[maybe_unused]] int bytes) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  const int skipped = -reinterpret_cast<uintptr_t>(address) % kVectorBytes;
  const int whole = (bytes - skipped) & -kVectorBytes;
  if (whole <= 0) return;
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
                   __cvta_generic_to_global(address) + skipped),
               "r"(whole));
#endif
}

// The same for the line that holds one address, on any GPU.
__device__ inline void PrefetchLineToL2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

// With no branch, which would take the address's arithmetic with it.
__device__ inline void PrefetchLineToL2If(bool is_wanted, const void* address) {
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; @p prefetch.global.L2 [%0]; }" ::"l"(
                   __cvta_generic_to_global(address)),
               "r"(static_cast<int>(is_wanted)));
}

}  // namespace phi::kps
