#pragma once

#include <cstdint>

#include "phi/common/macros.h"

namespace phi {

// Sets a bit of a context's data-fault word, from a kernel of either backend.
HOSTDEVICE inline void ReportDataFault(uint32_t* word, uint32_t fault) {
#ifdef __CUDA_ARCH__
  atomicOr(word, fault);
#else
  __atomic_fetch_or(word, fault, __ATOMIC_RELAXED);
#endif
}

}  // namespace phi
