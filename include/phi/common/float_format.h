// Conversions between the floating-point formats narrower than float32 and the built-in types.
// Every path rounds once, to nearest even, so the host and the device give the same bits.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/common/bit_cast.h"

namespace phi::detail {

enum class Overflow : uint8_t {
  kToInfinity,
  kSaturate,            // the format has infinities, but rounding never produces one
  kSaturateNoInfinity,  // the top exponent holds finite values, and one NaN
};

template <typename Storage, int kExponentBits, int kMantissa, Overflow kOverflow>
struct FloatFormat {
  using Bits = Storage;
  static constexpr int kMantissaBits = kMantissa;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr bool kHasInfinity = kOverflow != Overflow::kSaturateNoInfinity;
  static constexpr uint32_t kSign = 1U << (kExponentBits + kMantissaBits);
  static constexpr uint32_t kNan = kSign - 1;
  static constexpr uint32_t kInfinity = ((1U << kExponentBits) - 1) << kMantissaBits;
  static constexpr uint32_t kLargest = kHasInfinity ? kInfinity - 1 : kNan - 1;

  HOSTDEVICE static float Decode(Bits bits) {
    if constexpr (kExponentBits == 8) {
      return BitCast<float>(uint32_t{bits} << 16);
    } else {
#ifdef __CUDA_ARCH__
      if constexpr (sizeof(Bits) == 2) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
      }
#endif
      const float magnitude = DecodeMagnitude(bits & ~kSign);
      return (bits & kSign) != 0 ? -magnitude : magnitude;
    }
  }

  HOSTDEVICE static Bits Encode(float value) {
#ifdef PHI_SM80_CODE
    if constexpr (sizeof(Bits) == 2) {
      Bits bits;
      if constexpr (kExponentBits == 8) {
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
      } else {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
      }
      return bits;
    }
#endif
    return Encode(static_cast<double>(value));
  }

  HOSTDEVICE static Bits Encode(double value) {
    const auto wide = BitCast<uint64_t>(value);
    const uint64_t magnitude = wide << 1 >> 1;
    if (magnitude > uint64_t{0x7ff} << 52) return kNan;
    const uint32_t sign = wide == magnitude ? 0 : kSign;
    const uint64_t rounded = RoundMagnitude(magnitude);
    constexpr uint32_t kTooLarge = kOverflow == Overflow::kToInfinity ? kInfinity : kLargest;
    return static_cast<Bits>(sign | (rounded > kLargest ? kTooLarge : rounded));
  }

 private:
  HOSTDEVICE static float DecodeMagnitude(uint32_t bits) {
    if (bits > kLargest) {
      return BitCast<float>(kHasInfinity && bits == kInfinity ? 0x7f800000U : 0x7fffffffU);
    }
    // A subnormal is read with a leading one, which is then taken away. That needs no branch, and
    // works in a host that flushes subnormal floats to zero.
    const uint32_t is_subnormal = bits < 1U << kMantissaBits ? 1 : 0;
    const uint32_t exponent_offset = (127 - kBias + is_subnormal) << 23;
    return BitCast<float>((bits << (23 - kMantissaBits)) + exponent_offset) -
           BitCast<float>(is_subnormal * exponent_offset);
  }

  // From the bits of a positive double to this format's, with an unbounded exponent.
  HOSTDEVICE static uint64_t RoundMagnitude(uint64_t bits) {
    const int exponent = static_cast<int>(bits >> 52) - 1023 + kBias;
    const int dropped = 52 - kMantissaBits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) return 0;
    const uint64_t significand = (bits << 12 >> 12) | uint64_t{1} << 52;
    const uint64_t is_odd = (significand >> dropped) & 1;
    const uint64_t kept = (significand + (uint64_t{1} << (dropped - 1)) - 1 + is_odd) >> dropped;
    // The leading bit of `kept`, and any carry, add to the exponent field.
    return exponent < 1 ? kept : (static_cast<uint64_t>(exponent - 1) << kMantissaBits) + kept;
  }
};

}  // namespace phi::detail
