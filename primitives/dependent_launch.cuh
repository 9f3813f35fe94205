// Internal names: LetNextKernelStart, WarmArgument.
#pragma once

#include <cstddef>
#include <cstdint>

namespace phi::kps {

// Lets the next kernel run as far as its own wait, even while this one has not passed its own.
__device__ inline void LetNextKernelStart() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Under programmatic dependent launch a kernel starts while the one before it still runs. Every
// thread calls this before it touches global memory or exits. It also lets the next kernel start
// its own wait. Never mark a pointer __restrict__ or use __ldg in such a kernel: the compiler may
// move a non-coherent load ahead of the wait.
__device__ inline void WaitForPriorKernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  LetNextKernelStart();
}

// The one read that may come before the wait. The prior kernel may yet change the word, so it is
// good only for choosing what to prefetch. It skips L1, where a later load would find it stale.
__device__ inline int32_t PeekBeforeWait(const int32_t* word) {
  int32_t value = 0;
  asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];"
               : "=r"(value)
               : "l"(__cvta_generic_to_global(word)));
  return value;
}

// A launch starts with a cold constant cache. Before the wait, this brings in all of an argument,
// which would otherwise miss a line at a time on the way to the result.
template <typename Argument>
__device__ __forceinline__ void WarmArgument(const Argument& argument) {
  constexpr size_t kLineBytes = 64;
  const auto* bytes = reinterpret_cast<const unsigned char*>(&argument);
  uint32_t mix = bytes[sizeof(Argument) - 1];
#pragma unroll
  for (size_t i = 0; i < sizeof(Argument); i += kLineBytes) mix += bytes[i];
  // A use with no effect, which the compiler has to keep.
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 1; @p nanosleep.u32 0; }" ::"r"(mix));
}

}  // namespace phi::kps
