#pragma once

#include "phi/common/macros.h"

#ifdef __CUDACC__
#define DEVICE __device__
#define HOST __host__
#else
#define DEVICE
#define HOST
#endif

#define UNUSED __attribute__((unused))
#define UNLIKELY(condition) PHI_UNLIKELY(condition)
#define LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
