#pragma once

#include <cstdint>

#include "phi/primitives/warp.cuh"

namespace phi::kps {

// A warp's sum of floor(q * 2^40) over floats q in [0, 1], which is the same in any order. It
// avoids the conversion to 64 bits, which has a fraction of the throughput of an addition: adding a
// power of two, rounding down, leaves 20 bits of q in a float's mantissa.
class WarpFixedPointSum {
 public:
  static constexpr float kUnit = 0x1p-40F;
  // Beyond this many per lane, the warp's sums could overflow.
  static constexpr int kMaxValues = 127;

  __device__ void Add(float q) {
    const float high = __fadd_rz(q, kHighBase);
    const float low = __fadd_rz(q, (kHighBase + kLowBase) - high);
    high_ += __float_as_uint(high);
    low_ += __float_as_uint(low);
    ++count_;
  }

  // The whole warp must call it.
  __device__ uint64_t Total() const {
    const uint32_t own_high = high_ - count_ * __float_as_uint(kHighBase);
    const uint32_t own_low = low_ - count_ * __float_as_uint(kLowBase);
    // The first reduction takes both parts. Otherwise ptxas may put off all the additions to `low_`
    // until after it, and spill their operands.
    const uint32_t both = WarpSum(own_high + own_low);
    const uint32_t low = WarpSum(own_low);
    const uint32_t high = both - low;
    return (uint64_t{high} << 20) + low;
  }

 private:
  static constexpr float kHighBase = 0x1p3F;   // its last place is 2^-20
  static constexpr float kLowBase = 0x1p-17F;  // and here, 2^-40

  uint32_t high_ = 0;
  uint32_t low_ = 0;
  uint32_t count_ = 0;
};

}  // namespace phi::kps
