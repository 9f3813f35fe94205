#include "phi/common/narrow_float.h"

#include <gtest/gtest.h>

#include <cmath>

namespace phi {
namespace {

template <typename T>
class NarrowFloatTest : public testing::Test {};
using NarrowFloats = testing::Types<float16, bfloat16, float8_e4m3fn, float8_e5m2>;
TYPED_TEST_SUITE(NarrowFloatTest, NarrowFloats);

TYPED_TEST(NarrowFloatTest, EveryFiniteValueFollowsTheFormula) {
  using Limits = std::numeric_limits<TypeParam>;
  static_assert(std::is_trivial_v<TypeParam> && !std::is_convertible_v<float, TypeParam>);
  const uint32_t per_exponent = 1U << (Limits::digits - 1);
  for (uint32_t bits = 0; bits <= Limits::max().x; ++bits) {
    const auto exponent = static_cast<int>(bits / per_exponent);
    const double fraction = static_cast<double>(bits % per_exponent) / per_exponent;
    const double expected = std::ldexp((exponent > 0 ? 1 : 0) + fraction,
                                       std::max(exponent, 1) - TypeParam::Format::kBias);
    ASSERT_EQ(static_cast<double>(TypeParam::FromBits(bits)), expected) << bits;
    ASSERT_EQ(static_cast<double>(-TypeParam::FromBits(bits)), -expected) << bits;
    ASSERT_EQ(TypeParam(expected).x, bits);
    ASSERT_EQ(TypeParam(-expected).x, (-TypeParam::FromBits(bits)).x);
  }
}

// One step of a double off the midpoint is lost in float, so rounding twice would fail here.
TYPED_TEST(NarrowFloatTest, RoundsOnceToNearestEven) {
  for (uint32_t bits = 0; bits < std::numeric_limits<TypeParam>::max().x; ++bits) {
    const double low = TypeParam::FromBits(bits);
    const double high = TypeParam::FromBits(bits + 1);
    const double middle = (low + high) / 2;
    ASSERT_EQ(TypeParam(middle).x, bits + bits % 2);
    ASSERT_EQ(TypeParam(static_cast<float>(middle)).x, bits + bits % 2);
    ASSERT_EQ(TypeParam(std::nextafter(middle, low)).x, bits);
    ASSERT_EQ(TypeParam(std::nextafter(middle, high)).x, bits + 1);
  }
}

TYPED_TEST(NarrowFloatTest, NanStaysNan) {
  EXPECT_TRUE(std::isnan(static_cast<float>(TypeParam(NAN))));
  EXPECT_TRUE(std::isnan(static_cast<float>(std::numeric_limits<TypeParam>::quiet_NaN())));
}

TYPED_TEST(NarrowFloatTest, BehavesLikeANumber) {
  TypeParam a{};
  a = 3;
  const TypeParam b(0.5);
  static_assert(std::is_same_v<decltype(a * b), TypeParam>);
  EXPECT_EQ(a * b, 1.5F);
  EXPECT_EQ(a / b - a + b, 3.5F);
  EXPECT_LT(b, a);
  a += b;
  EXPECT_EQ(static_cast<int>(a), 3);
  EXPECT_EQ(1 + std::numeric_limits<TypeParam>::epsilon(), TypeParam::FromBits(TypeParam(1).x + 1));
}

TEST(NarrowFloat, SixteenBitsOverflowToInfinityAndEightSaturate) {
  EXPECT_EQ(float16(65519.0F), 65504.0F);
  EXPECT_EQ(float16(65520.0F), INFINITY);
  EXPECT_EQ(bfloat16(-1e300), -INFINITY);
  EXPECT_EQ(float8_e4m3fn(1000.0F), 448.0F);
  EXPECT_EQ(float8_e4m3fn(-INFINITY), -448.0F);
  EXPECT_EQ(float8_e5m2(1e9F), 57344.0F);
  EXPECT_EQ(std::numeric_limits<float8_e5m2>::infinity(), INFINITY);
}

}  // namespace
}  // namespace phi
