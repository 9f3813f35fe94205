#pragma once

#include "phi/common/macros.h"

namespace phi::kps {

// An address in global memory, which nvcc will then not work out again at each guarded access.
template <typename T>
HOSTDEVICE T* ComputedOnce(T* address) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

}  // namespace phi::kps
