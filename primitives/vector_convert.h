// Conversions of several values at once. The GPU narrows two floats in one instruction, at eight
// times the rate of single conversions, and with the same results.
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
  } else if constexpr (std::is_same_v<From, float8_e4m3fn> && std::is_same_v<To, float16> &&
                       N % 2 == 0 && __CUDA_ARCH__ >= 890) {
    const auto pairs = detail::BitCast<AlignedVector<uint16_t, N / 2>>(from);
    AlignedVector<uint32_t, N / 2> wide;
#pragma unroll
    for (int i = 0; i < N / 2; ++i)
      asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(wide[i]) : "h"(pairs[i]));
    return detail::BitCast<AlignedVector<To, N>>(wide);
  } else if constexpr (std::is_same_v<From, float8_e4m3fn> && std::is_same_v<To, bfloat16> &&
                       N % 2 == 0 && __CUDA_ARCH__ >= 890) {
    return ConvertVector<To>(ConvertVector<float>(ConvertVector<float16>(from)));
  } else
#endif
  {
    AlignedVector<To, N> to;
    for (int i = 0; i < N; ++i) to[i] = numeric::Convert<To>(from[i]);
    return to;
  }
}

}  // namespace phi::kps
