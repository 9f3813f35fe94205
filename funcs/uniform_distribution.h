#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "phi/primitives/philox.h"
#include "phi/primitives/vector_convert.h"

namespace phi::funcs {

// Uniform on [min, max), for RandomKernel. Each value spends as many random bits as it has, rounds
// to nearest, and is clamped to the values of T in the range. It uses IEEE operations alone, so the
// CPU and the GPU give the same bits.
template <typename T>
class UniformDistribution {
 public:
  using Real = numeric::Wide<T>;
  static constexpr int kWidth = kps::kVectorWidth<T>;

  // The bounds are in order, and finite as Reals.
  UniformDistribution(double min, double max)
      : min_(static_cast<Real>(min)),
        half_range_(static_cast<Real>(max / 2 - min / 2)),  // the whole may overflow
        lowest_(static_cast<T>(min) + Real{0}),  // never -0, which the backends order differently
        highest_(lowest_) {
    if (min == max) return;
    if (lowest_ < min || std::isinf(lowest_)) lowest_ = Neighbour(static_cast<T>(min), true);
    highest_ = static_cast<T>(max);
    if (highest_ >= max || std::isinf(highest_)) highest_ = Neighbour(static_cast<T>(max), false);
  }

  // Whether T has a value to draw. The range of min == max has that number, rounded.
  bool HasValues() const {
    return lowest_ <= highest_ && std::isfinite(lowest_) && std::isfinite(highest_);
  }

  HOSTDEVICE AlignedVector<T, kWidth> operator()(kps::Bits128 bits) const {
    const auto words = phi::detail::BitCast<AlignedVector<uint32_t, 4>>(bits);
    AlignedVector<Real, kWidth> values;
    for (int i = 0; i < kWidth; ++i) {
      const Real value = std::fma(ZeroToTwo(words, i), half_range_, min_);
#ifdef PHI_SM80_CODE
      values[i] = sizeof(T) == 2 ? value : fmin(fmax(value, lowest_), highest_);
#else
      values[i] = value < lowest_ ? lowest_ : value > highest_ ? highest_ : value;
#endif
    }
#ifdef PHI_SM80_CODE
    if constexpr (sizeof(T) == 2) return ClampInPairs(kps::ConvertVector<T>(values));
#endif
    return kps::ConvertVector<T>(values);
  }

 private:
#ifdef PHI_SM80_CODE
  // The bounds are values of T, so clamping after rounding gives the same bits.
  __device__ AlignedVector<T, kWidth> ClampInPairs(const AlignedVector<T, kWidth>& values) const {
    const auto twice = [](Real bound) {
      const AlignedVector<Real, 2> bounds{{bound, bound}};
      return phi::detail::BitCast<uint32_t>(kps::ConvertVector<T>(bounds));
    };
    const uint32_t low = twice(lowest_), high = twice(highest_);
    auto pairs = phi::detail::BitCast<kps::Packed<T, kWidth>>(values);
    for (uint32_t& pair : pairs.val) {
      if constexpr (std::is_same_v<T, float16>) {
        asm("max.f16x2 %0, %0, %1; min.f16x2 %0, %0, %2;" : "+r"(pair) : "r"(low), "r"(high));
      } else {
        asm("max.bf16x2 %0, %0, %1; min.bf16x2 %0, %0, %2;" : "+r"(pair) : "r"(low), "r"(high));
      }
    }
    return phi::detail::BitCast<AlignedVector<T, kWidth>>(pairs);
  }
#endif

  HOSTDEVICE static Real ZeroToTwo(const AlignedVector<uint32_t, 4>& words, int i) {
    if constexpr (sizeof(T) == 8) {
      return static_cast<double>((uint64_t{words[2 * i + 1]} << 32 | words[2 * i]) >> 11) * 0x1p-52;
    } else if constexpr (sizeof(T) == 4) {
      return static_cast<float>(words[i]) * 0x1p-31F;
    } else {
      // As the end of the float 256, the 16 bits k add k / 2^15. The result is (k + 1/2) / 2^15.
      constexpr uint32_t kBitsOf256 = 0x43800000U;
#ifdef __CUDA_ARCH__
      const uint32_t bits = __byte_perm(words[i / 2], kBitsOf256, i % 2 == 0 ? 0x7610 : 0x7632);
#else
      const uint32_t bits = kBitsOf256 | (words[i / 2] >> (i % 2 * 16) & 0xffffU);
#endif
      return phi::detail::BitCast<float>(bits) - (256 - 0x1p-16F);
    }
  }

  // The next value of T above or below.
  static Real Neighbour(T value, bool above) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::nextafter(value, above ? numeric::kHighest<T> : numeric::kLowest<T>);
    } else {
      constexpr T kSmallest = std::numeric_limits<T>::denorm_min();
      if (value == 0) return above ? kSmallest : -kSmallest;
      const bool is_outward = (value > 0) == above;
      if (is_outward && std::isinf(value)) return value;
      return T::FromBits(value.x + (is_outward ? 1 : -1));
    }
  }

  Real min_;
  Real half_range_;
  Real lowest_;
  Real highest_;
};

}  // namespace phi::funcs
