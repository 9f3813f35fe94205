#pragma once

#include <cstdint>

#include "phi/primitives/aligned_vector.h"

namespace phi::kps {

// The 16 bytes at an address that is aligned only to T, which has 2 or 4 bytes. It touches no
// others, and has no branch.
template <typename T>
__device__ Packed<T, kVectorWidth<T>> LoadUnaligned(const T* address) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4);
  if constexpr (sizeof(T) == 4) {
    const auto* words = reinterpret_cast<const uint32_t*>(address);
    return {{words[0], words[1], words[2], words[3]}};
  } else {
    // Five loads rather than eight: three whole words, and the two elements around or after them.
    const auto* halves = reinterpret_cast<const uint16_t*>(address);
    const bool is_odd = !IsAligned(address, 4);
    const auto* words = reinterpret_cast<const uint32_t*>(halves + is_odd);
    const uint32_t loose = halves[is_odd ? 0 : 6];
    const uint32_t last = halves[7];
    const uint32_t held[] = {loose << 16, words[0], words[1], words[2],
                             is_odd ? last : loose | last << 16};
    Packed<T, kVectorWidth<T>> vector;
#pragma unroll
    for (int i = 0; i < 4; ++i) vector[i] = __funnelshift_l(held[i], held[i + 1], 16 * is_odd);
    return vector;
  }
}

}  // namespace phi::kps
