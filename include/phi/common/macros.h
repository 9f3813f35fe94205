// Internal names: PHI_ALWAYS_INLINE, PHI_NO_UNROLL, PHI_SM80_CODE, PHI_UNLIKELY, PHI_UNROLL.
#pragma once

// The library is built with hidden visibility; this marks what it exports. A kernel template is
// exported only if each of its arguments carries the mark too.
#define PHI_API __attribute__((visibility("default")))

#define PHI_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

#define PHI_ALWAYS_INLINE inline __attribute__((always_inline))

// For a loop that both backends compile. A host compiler would warn of `#pragma unroll`.
#ifdef __CUDA_ARCH__
#define PHI_UNROLL _Pragma("unroll")
#define PHI_NO_UNROLL _Pragma("unroll 1")
#else
#define PHI_UNROLL
#define PHI_NO_UNROLL
#endif

// Device code with sm_80's instructions. A caller's files are often compiled for nvcc's default,
// which is older, and still run on a supported card. So the headers have a plain form for them.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define PHI_SM80_CODE 1
#endif

#ifndef HOSTDEVICE
#ifdef __CUDACC__
#define HOSTDEVICE __host__ __device__
#else
#define HOSTDEVICE
#endif
#endif
