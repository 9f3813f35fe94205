// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3").
// It is stateless, so any thread of either backend can compute any part of a random stream.
//
// Internal names: UniformBelow.
#pragma once

#include <cstdint>

#include "phi/primitives/fast_divmod.h"

namespace phi::kps {

// 128 bits as two halves. Philox's words 0 to 3 run from the bottom of `low` to the top of `high`.
struct alignas(16) Bits128 {
  uint64_t low;
  uint64_t high;
};

HOSTDEVICE inline Bits128 Philox(uint64_t key, Bits128 counter) {
  auto key0 = static_cast<uint32_t>(key);
  auto key1 = static_cast<uint32_t>(key >> 32);
  auto word0 = static_cast<uint32_t>(counter.low);
  auto word1 = static_cast<uint32_t>(counter.low >> 32);
  auto word2 = static_cast<uint32_t>(counter.high);
  auto word3 = static_cast<uint32_t>(counter.high >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t product0 = MultiplyWide(word0, 0xD2511F53);
    const uint64_t product2 = MultiplyWide(word2, 0xCD9E8D57);
    word0 = static_cast<uint32_t>(product2 >> 32) ^ word1 ^ key0;
    word1 = static_cast<uint32_t>(product2);
    word2 = static_cast<uint32_t>(product0 >> 32) ^ word3 ^ key1;
    word3 = static_cast<uint32_t>(product0);
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return {word0 | uint64_t{word1} << 32, word2 | uint64_t{word3} << 32};
}

// The random bits of one kernel call: 2^64 blocks, which share no counter with another call's.
struct RandomStream {
  uint64_t seed;
  uint64_t call;

  HOSTDEVICE Bits128 Block(uint64_t position) const { return Philox(seed, {call, position}); }
};

// Maps 64 random bits to [0, bound).
HOSTDEVICE inline uint64_t UniformBelow(uint64_t bits, uint64_t bound) {
  return MultiplyHigh(bits, bound);
}

}  // namespace phi::kps
