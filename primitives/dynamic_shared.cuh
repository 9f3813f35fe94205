// Internal header: its names are not part of the API.
#pragma once

#include <cstddef>

namespace phi::kps {

// What a block may have. Code for sm_90a runs only on Hopper. Any other may meet sm_86, sm_89 or
// sm_120, which have the least.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr size_t kMostSharedBytes = 227 << 10;
#else
inline constexpr size_t kMostSharedBytes = 99 << 10;
#endif

// The block's dynamic shared memory, for a kernel that has no other.
template <typename T>
__device__ T& DynamicShared() {
  static_assert(sizeof(T) <= kMostSharedBytes, "It does not fit every card that may run this code");
  extern __shared__ __align__(1024) unsigned char shared_bytes[];
  return *reinterpret_cast<T*>(shared_bytes);
}

}  // namespace phi::kps
