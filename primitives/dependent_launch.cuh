#pragma once

namespace phi::kps {

// Under programmatic dependent launch a kernel starts while the one before it still runs. Every
// thread calls this before it touches global memory or exits. It also lets the next kernel start
// its own wait. Never mark a pointer __restrict__ or use __ldg in such a kernel: the compiler may
// move a non-coherent load ahead of the wait.
__device__ inline void WaitForPriorKernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace phi::kps
