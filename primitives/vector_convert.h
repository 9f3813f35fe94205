// Conversions of several values at once. The GPU narrows two floats in one instruction, at eight
// times the rate of single conversions, and with the same results.
//
// Internal names: WidenE4m3.
#pragma once

#include <cstdint>
#include <type_traits>

#include "phi/common/numeric.h"
#include "phi/primitives/aligned_vector.h"

namespace phi::kps {

// numeric::Convert of each element.
template <typename To, typename From, int N>
HOSTDEVICE AlignedVector<To, N> ConvertVector(const AlignedVector<From, N>& from) {
#ifdef PHI_SM80_CODE
  if constexpr (std::is_same_v<From, float> && std::is_class_v<To> && N % 2 == 0 &&
                (sizeof(To) == 2 || __CUDA_ARCH__ >= 890)) {
    AlignedVector<std::conditional_t<sizeof(To) == 2, uint32_t, uint16_t>, N / 2> pairs;
#pragma unroll
    for (int i = 0; i < N / 2; ++i) {
      const float low = from[2 * i];
      const float high = from[2 * i + 1];
      if constexpr (std::is_same_v<To, float16>) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pairs[i]) : "f"(high), "f"(low));
      } else if constexpr (std::is_same_v<To, bfloat16>) {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pairs[i]) : "f"(high), "f"(low));
      } else if constexpr (std::is_same_v<To, float8_e4m3fn>) {
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pairs[i]) : "f"(high), "f"(low));
      } else {
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pairs[i]) : "f"(high), "f"(low));
      }
    }
    return detail::BitCast<AlignedVector<To, N>>(pairs);
  } else if constexpr (std::is_same_v<From, bfloat16> && std::is_same_v<To, float> && N % 2 == 0) {
    // Taken from its word, an upper half needs only a mask.
    const auto pairs = detail::BitCast<Packed<From, N>>(from);
    AlignedVector<uint32_t, N> bits;
#pragma unroll
    for (int i = 0; i < N; ++i)
      bits[i] = i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000U;
    return detail::BitCast<AlignedVector<float, N>>(bits);
  } else
#endif
  {
    AlignedVector<To, N> to;
    for (int i = 0; i < N; ++i) to[i] = numeric::Convert<To>(from[i]);
    return to;
  }
}

#ifdef __CUDACC__
// The four e4m3 values in a word, exactly. It works on words, since nvcc would take a vector of
// bytes apart and put it together again.
template <typename To>
__device__ Packed<To, 4> WidenE4m3(uint32_t word) {
  Packed<float16, 4> halves;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2;"
      " cvt.rn.f16x2.e4m3x2 %0, low; cvt.rn.f16x2.e4m3x2 %1, high; }"
      : "=r"(halves[0]), "=r"(halves[1])
      : "r"(word));
#else
  // Moved into a float16's fields, a value is 256 times too small. Only NaN has all seven bits set,
  // and its carry completes the exponent.
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const uint32_t bytes = __byte_perm(word, 0, i == 0 ? 0x1404 : 0x3424);
    const uint32_t magnitudes = bytes >> 1 & 0x3f803f80;
    const uint32_t small =
        (bytes & 0x80008000) | magnitudes | ((magnitudes + 0x00800080) & 0x40004000);
    asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(halves[i]) : "r"(small), "r"(0x5c005c00));
  }
#endif
  if constexpr (std::is_same_v<To, float16>) return halves;
  const auto narrow = detail::BitCast<AlignedVector<float16, 4>>(halves);
  return detail::BitCast<Packed<To, 4>>(ConvertVector<To>(ConvertVector<float>(narrow)));
}
#endif

}  // namespace phi::kps
