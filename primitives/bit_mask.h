// Which of a row's elements count.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/common/macros.h"

namespace phi::kps {

struct NoMask {
  static constexpr bool kHides = false;

  HOSTDEVICE bool Has(int /*index*/) const { return true; }
};

// Bit i % 32 of word i / 32 stands for element i.
struct BitMask {
  static constexpr bool kHides = true;

  HOSTDEVICE bool Has(int index) const { return (words[index >> 5] >> (index & 31) & 1) != 0; }

#ifdef __CUDACC__
  // The 32 bits from `first` on, which may lie before or past a row of `size` elements.
  __device__ uint32_t Window(int first, int size) const {
    const auto word = [&](int i) { return i >= 0 && i * 32 < size ? words[i] : 0; };
    return __funnelshift_r(word(first >> 5), word((first >> 5) + 1), first);
  }
#endif

  const uint32_t* words;
};

}  // namespace phi::kps
