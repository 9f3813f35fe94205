// Internal names: UnalignedVector.
#pragma once

#include <cstdint>

#include "phi/primitives/aligned_vector.h"

namespace phi::kps {

// The 16 bytes at an address that is aligned only to T, which has 2 or 4 bytes. It touches no
// others, and has no branch. The pieces are joined later, so that a thread can begin several
// vectors before it waits for the first.
template <typename T>
class UnalignedVector {
 public:
  static_assert(sizeof(T) == 2 || sizeof(T) == 4);

  UnalignedVector() = default;
  // Zeros, for an address that lies whole vectors from `row`.
  __device__ explicit UnalignedVector(const T* row) : is_odd_(!IsAligned(row, 4)) {}

  __device__ void Load(const T* address) {
    if constexpr (sizeof(T) == 4) {
      for (int i = 0; i < 4; ++i) pieces_[i] = reinterpret_cast<const uint32_t*>(address)[i];
    } else {
      // Five loads rather than eight: three whole words, and the two elements around or after them.
      const auto* halves = reinterpret_cast<const uint16_t*>(address);
      const auto* words = reinterpret_cast<const uint32_t*>(halves + is_odd_);
      for (int i = 0; i < 3; ++i) pieces_[i] = words[i];
      pieces_[3] = halves[is_odd_ ? 0 : 6];
      pieces_[4] = halves[7];
    }
  }

  __device__ Packed<T, kVectorWidth<T>> Join() const {
    if constexpr (sizeof(T) == 4) return {{pieces_[0], pieces_[1], pieces_[2], pieces_[3]}};
    const uint32_t loose = pieces_[3], last = pieces_[4];
    const uint32_t held[] = {loose << 16, pieces_[0], pieces_[1], pieces_[2],
                             is_odd_ ? last : __byte_perm(loose, last, 0x5410)};
    Packed<T, kVectorWidth<T>> vector;
#pragma unroll
    for (int i = 0; i < 4; ++i) vector[i] = __funnelshift_l(held[i], held[i + 1], 16 * is_odd_);
    return vector;
  }

  __device__ AlignedVector<T, kVectorWidth<T>> Unpack() const {
    return detail::BitCast<AlignedVector<T, kVectorWidth<T>>>(Join());
  }

 private:
  uint32_t pieces_[5] = {};
  bool is_odd_ = false;
};

template <typename T>
__device__ Packed<T, kVectorWidth<T>> LoadUnaligned(const T* address) {
  UnalignedVector<T> vector(address);
  vector.Load(address);
  return vector.Join();
}

}  // namespace phi::kps
