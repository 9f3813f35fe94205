#pragma once

#include <cmath>
#include <cstdint>

#include "phi/primitives/philox.h"
#include "phi/primitives/vector_convert.h"

namespace phi::funcs {

// mean + std * z, for RandomKernel, by Box and Muller: a radius and an angle make two values. The
// radius has 32 bits, or 53 for double, so the tails reach 6.7 sigma or more. The GPU uses its
// approximate logarithm and sine, so the backends agree only to within rounding.
template <typename T>
class GaussianDistribution {
 public:
  using Real = numeric::Wide<T>;
  static constexpr int kWidth = kps::kVectorWidth<T>;

  GaussianDistribution(Real mean, Real std) : mean_(mean), std_(std) {}

  HOSTDEVICE AlignedVector<T, kWidth> operator()(kps::Bits128 bits) const {
    AlignedVector<Real, kWidth> values;
    for (int i = 0; i < kWidth / 2; ++i) {
      const Polar point = PointOf(bits, i);
      values[2 * i] = std::fma(point.radius * std_, point.cosine, mean_);
      values[2 * i + 1] = std::fma(point.radius * std_, point.sine, mean_);
    }
    return kps::ConvertVector<T>(values);
  }

 private:
  struct Polar {
    Real radius;
    Real cosine;
    Real sine;
  };

  static constexpr double kPi = 3.141592653589793;

  HOSTDEVICE static Polar PointOf(kps::Bits128 bits, [[maybe_unused]] int pair) {
    if constexpr (sizeof(T) == 8) {
      const double u = (static_cast<double>(bits.low >> 11) + 0.5) * 0x1p-53;
      const double half_turns = static_cast<double>(static_cast<int64_t>(bits.high)) * 0x1p-63;
      const double radius = std::sqrt(-2 * std::log(u));
#ifdef __CUDA_ARCH__
      return {radius, cospi(half_turns), sinpi(half_turns)};
#else
      return {radius, std::cos(kPi * half_turns), std::sin(kPi * half_turns)};
#endif
    } else {
      const auto words = phi::detail::BitCast<AlignedVector<uint32_t, 4>>(bits);
      if constexpr (sizeof(T) == 4) return PointFrom(words[2 * pair], words[2 * pair + 1]);
      // Two 16-bit values can hold only 32 bits, so one word makes both. Times 2^32 over the golden
      // ratio it gives an angle that is evenly spread within every band of radii: the pairs form a
      // lattice of 2^32 points.
      return PointFrom(words[pair], words[pair] * 0x9e3779b9U);
    }
  }

  HOSTDEVICE static Polar PointFrom(uint32_t radius_bits, uint32_t angle_bits) {
    const float u = std::fma(static_cast<float>(radius_bits), 0x1p-32F, 0x1p-33F);
    const float angle = static_cast<float>(static_cast<int32_t>(angle_bits)) * float{kPi * 0x1p-31};
#ifdef __CUDA_ARCH__
    float square;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(square) : "f"(u));
    square = fabsf(square) * 1.3862944F;  // 2 ln 2
#else
    float square = std::fabs(2 * std::log(u));
#endif
    if constexpr (sizeof(T) == 4) {
      // Close to u = 1, the errors of u and of its logarithm would show in a small radius.
      const float d = std::fma(static_cast<float>(~radius_bits), 0x1p-32F, 0x1p-33F);
      square = d < 0x1p-6F ? d * std::fma(std::fma(d, 2.F / 3, 1.F), d, 2.F) : square;
    }
#ifdef __CUDA_ARCH__
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(square));
    return {square, __cosf(angle), __sinf(angle)};
#else
    return {std::sqrt(square), std::cos(angle), std::sin(angle)};
#endif
  }

  Real mean_;
  Real std_;
};

}  // namespace phi::funcs
