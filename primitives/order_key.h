// Integers that sort as floats do, so that selection can use integer maxima and radix digits.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/common/bit_cast.h"

namespace phi::kps {

// A larger value has a larger key. -0 and +0 share one, and NaN has the smallest, 0.
HOSTDEVICE inline uint32_t OrderKey(float value) {
  if (value != value) return 0;
  const auto bits = detail::BitCast<uint32_t>(value);
  return bits > 0x80000000U ? ~bits : bits | 0x80000000U;
}

HOSTDEVICE inline float FromOrderKey(uint32_t key) {
  return detail::BitCast<float>(key >= 0x80000000U ? key & 0x7fffffffU : ~key);
}

}  // namespace phi::kps
