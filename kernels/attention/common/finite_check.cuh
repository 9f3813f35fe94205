#pragma once

#include <cfloat>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "phi/common/narrow_float.h"
#include "phi/primitives/aligned_vector.h"

namespace phi::attention {

template <typename T>
__device__ float Largest() {
  if constexpr (std::is_same_v<T, float>) {
    return FLT_MAX;
  } else {
    return std::numeric_limits<T>::max();
  }
}

// Watches for inf and NaN, at one instruction a word: only they give anything but 0 times 0.
template <typename T>
class FiniteCheck {
 public:
  template <int N>
  __device__ void Add(const AlignedVector<T, N>& values) {
    const auto words = detail::BitCast<AlignedVector<uint32_t, sizeof(values) / 4>>(values);
#pragma unroll
    for (const uint32_t word : words.val) {
      // NOLINTNEXTLINE(bugprone-branch-clone): the asm differs
      if constexpr (std::is_same_v<T, float16>) {
        asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(zeros_) : "r"(word), "r"(0));
      } else if constexpr (std::is_same_v<T, bfloat16>) {
        asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(zeros_) : "r"(word), "r"(0));
      } else {
        zeros_ = __float_as_uint(fmaf(__uint_as_float(word), 0, __uint_as_float(zeros_)));
      }
    }
  }

  __device__ bool AreAllFinite() const { return zeros_ == 0; }

 private:
  uint32_t zeros_ = 0;
};

}  // namespace phi::attention
