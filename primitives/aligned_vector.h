// Vectors of elements, and the instructions that load and store them. Kernels reach those through
// ReadData and WriteData, in vector_access.h.
//
// Internal names: Packed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "phi/common/bit_cast.h"

namespace phi {

// N is a power of two.
template <typename T, int N>
struct alignas(sizeof(T) * N) AlignedVector {
  T val[N];

  HOSTDEVICE T& operator[](int i) { return val[i]; }
  HOSTDEVICE const T& operator[](int i) const { return val[i]; }
};

namespace kps {

using phi::AlignedVector;

// The widest access that a thread can make, and how many elements it holds.
inline constexpr int kVectorBytes = 16;
template <typename T>
inline constexpr int kVectorWidth = sizeof(T) < kVectorBytes ? kVectorBytes / sizeof(T) : 1;

HOSTDEVICE inline bool IsAligned(const void* address, size_t bytes = kVectorBytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

// N elements as whole words. Held as elements, 16-bit values would take a register each, and
// unpacking them would wait for the load.
template <typename T, int N>
using Packed =
    std::conditional_t<sizeof(T) * N % 4 == 0, AlignedVector<uint32_t, (sizeof(T) * N + 3) / 4>,
                       AlignedVector<T, N>>;

// A hint to the caches, for accesses of 16 bytes to global memory.
enum class Reuse : uint8_t {
  kLikely,
  kNone,  // read once, so it leaves L1 to data that is read again, such as weights
  kLast,  // read or written for the last time, so it may be the first to leave L2
};

namespace details {

// One access each, of at most 16 bytes, at an address that is aligned to the N elements. The hinted
// loads are spelled out because CUDA 12.8's cuda::ptx has no `ld`.
template <int N, Reuse kReuse = Reuse::kLikely, typename T>
HOSTDEVICE Packed<T, N> LoadPacked(const T* address) {
#ifdef __CUDA_ARCH__
  if constexpr (kReuse == Reuse::kNone && sizeof(T) * N == 16) {
    Packed<T, N> words;
    asm volatile("ld.global.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(__cvta_generic_to_global(address))
                 : "memory");
    return words;
  }
  if constexpr (kReuse == Reuse::kLast && sizeof(T) * N == 16) {
    Packed<T, N> words;
    asm volatile("ld.global.cs.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(__cvta_generic_to_global(address)));
    return words;
  }
  return *reinterpret_cast<const Packed<T, N>*>(address);
#else
  Packed<T, N> words;
  memcpy(static_cast<void*>(&words), address, sizeof(words));
  return words;
#endif
}

template <int N, Reuse kReuse = Reuse::kLikely, typename T>
HOSTDEVICE void StorePacked(T* address, const Packed<T, N>& words) {
#ifdef __CUDA_ARCH__
  if constexpr (kReuse == Reuse::kLast && sizeof(words) == 16) {
    if (__isGlobal(address))
      return __stcs(reinterpret_cast<uint4*>(address), detail::BitCast<uint4>(words));
  } else if constexpr (sizeof(words) == 16 || sizeof(words) == 8) {
    // nvcc splits a plain assignment into words where another branch stores the same values.
    using Wide = std::conditional_t<sizeof(words) == 16, uint4, uint2>;
    if (__isGlobal(address))
      return __stwb(reinterpret_cast<Wide*>(address), detail::BitCast<Wide>(words));
  }
  *reinterpret_cast<Packed<T, N>*>(address) = words;
#else
  memcpy(static_cast<void*>(address), &words, sizeof(words));
#endif
}

}  // namespace details
}  // namespace kps

// The address is aligned like the vector.
template <typename T, int N>
HOSTDEVICE void Load(const T* address, AlignedVector<T, N>* vector) {
  *vector = detail::BitCast<AlignedVector<T, N>>(kps::details::LoadPacked<N>(address));
}

template <typename T, int N>
HOSTDEVICE void Store(const AlignedVector<T, N>& vector, T* address) {
  kps::details::StorePacked<N>(address, detail::BitCast<kps::Packed<T, N>>(vector));
}

// The widest of 4, 2 and 1 elements, and of 16 bytes at most, that the address is aligned to.
// It stops at 4 because kernels written for Paddle switch over these three values.
template <typename T>
int GetVectorizedSize(const T* address) {
  int width = kps::kVectorWidth<T> < 4 ? kps::kVectorWidth<T> : 4;
  while (width > 1 && !kps::IsAligned(address, width * sizeof(T))) width /= 2;
  return width;
}

}  // namespace phi
