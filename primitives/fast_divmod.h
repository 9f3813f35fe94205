// Division by a number known on the host, as a multiplication and a shift (Granlund and
// Montgomery, "Division by invariant integers using multiplication").
//
// Internal names: Divider, MultiplyHigh, MultiplyWide.
#pragma once

#include <cstdint>

#include "phi/primitives/aligned_vector.h"

namespace phi::kps {

HOSTDEVICE inline uint64_t MultiplyWide(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  uint64_t product;  // left to itself, nvcc follows each with an addition of zero
  asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
  return product;
#else
  return uint64_t{a} * b;
#endif
}

// The upper half of the product.
HOSTDEVICE inline uint32_t MultiplyHigh(uint32_t a, uint32_t b) {
  return static_cast<uint32_t>(MultiplyWide(a, b) >> 32);
}

HOSTDEVICE inline uint64_t MultiplyHigh(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
#endif
}

// Exact for a divisor from 1 up, and for any uint32_t, or any uint64_t below 2^63.
template <typename Word>
struct Divider {
  Divider() = default;
  explicit Divider(Word by) : divisor(by), shift(by > 1 ? 64 - __builtin_clzll(by - 1) : 0) {
    const __uint128_t excess = (__uint128_t{1} << shift) - by;
    if (by > 1) multiplier = static_cast<Word>((excess << (8 * sizeof(Word))) / by) + 1;
  }

  HOSTDEVICE Word Div(Word n) const {
    return static_cast<Word>((uint64_t{MultiplyHigh(n, multiplier)} + n) >> shift);
  }
  // The quotient, then the remainder.
  HOSTDEVICE AlignedVector<Word, 2> Divmod(Word n) const {
    const Word quotient = Div(n);
    return {{quotient, n - quotient * divisor}};
  }

  Word divisor = 1;
  Word multiplier = 1;
  int shift = 0;
};

namespace details {
using FastDivMod = Divider<uint32_t>;
}

}  // namespace phi::kps
