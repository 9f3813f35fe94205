// The order of a row's tokens, and their weight. Both are exact, so every path agrees on them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "phi/primitives/order_key.h"

namespace phi::sampling {

// A probability in units of 2^-40. Integer sums are the same in any order, and a row of fewer than
// 2^24 tokens cannot overflow.
using Mass = uint64_t;
inline constexpr float kMassOfOne = 0x1p40F;
inline constexpr int kIndexBits = 24;
inline constexpr int kMaxVocabulary = (1 << kIndexBits) - 1;
inline constexpr int kMaxTopK = 1024;

// floor(min(q, 1) * 2^40). NaN and negative values have none.
HOSTDEVICE inline Mass MassOf(float q) {
#ifdef __CUDA_ARCH__
  return __float2ull_rz(__saturatef(q) * kMassOfOne);
#else
  return static_cast<int64_t>(std::min(std::max(0.F, q), 1.F) * kMassOfOne);  // max(0, NaN) is 0
#endif
}

// The weights of a row's values, from 0 to 1. These are probabilities already.
struct ProbabilityWeights {
  static constexpr bool kAreCostly = false;

  HOSTDEVICE float operator()(float value, bool is_kept = true) const {
#ifdef __CUDA_ARCH__
    return __saturatef(value * static_cast<float>(is_kept));
#else
    return is_kept ? value : 0;  // MassOf clamps it
#endif
  }
};

struct Token {
  float value;
  int index;

  // Larger values come first, and then lower indices. A NaN precedes nothing.
  HOSTDEVICE bool Precedes(Token other) const {
    // Not || and &&, which nvcc turns into a divergent branch per element.
    return (value > other.value) | ((value == other.value) & (index < other.index));
  }

  // The same order as an integer: an earlier token has a larger key, and NaN is last.
  HOSTDEVICE uint64_t Key() const {
    return uint64_t{kps::OrderKey(value)} << kIndexBits | (kMaxVocabulary - index);
  }
  HOSTDEVICE static Token FromKey(uint64_t key) {
    return {kps::FromOrderKey(static_cast<uint32_t>(key >> kIndexBits)),
            kMaxVocabulary - static_cast<int>(key & kMaxVocabulary)};
  }

  // The tokens with larger keys precede it, even if no token could have this one.
  HOSTDEVICE static Token CutAt(uint64_t key) {
    const bool is_minus_zero = key >> kIndexBits == kps::OrderKey(0) - 1;
    return is_minus_zero ? LastWithValue(0) : FromKey(key);
  }

  // Every token of at least this value precedes it.
  HOSTDEVICE static Token LastWithValue(float value) { return {value, kMaxVocabulary}; }
};

}  // namespace phi::sampling
