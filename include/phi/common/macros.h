#pragma once

// The library is built with hidden visibility; this marks what it exports. A kernel template is
// exported only if each of its arguments carries the mark too.
#define PHI_API __attribute__((visibility("default")))

#define PHI_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

#ifndef HOSTDEVICE
#ifdef __CUDACC__
#define HOSTDEVICE __host__ __device__
#else
#define HOSTDEVICE
#endif
#endif
