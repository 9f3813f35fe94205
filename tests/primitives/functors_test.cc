#include "phi/primitives/functors.h"

#include <gtest/gtest.h>

#include <random>

#include "phi/primitives/broadcast_config.h"
#include "tests/support/errors.h"

namespace phi::kps {
namespace {

TEST(Functors, StartFromTrueIdentities) {
  EXPECT_EQ(MaxFunctor<float>::initial(), -INFINITY);
  EXPECT_EQ(MinFunctor<float16>::initial(), INFINITY);
  EXPECT_EQ(MaxFunctor<int64_t>::initial(), INT64_MIN);
  EXPECT_FALSE(MaxFunctor<bool>::initial());
  EXPECT_TRUE(MinFunctor<bool>::initial());
  EXPECT_TRUE(LogicalAndFunctor<bool>::initial() && !LogicalOrFunctor<bool>::initial());
  EXPECT_EQ(AddFunctor<int>::initial() + SubFunctor<int>::initial(), 0);
  EXPECT_EQ(MulFunctor<int>::initial() * DivFunctor<int>::initial(), 1);
}

TEST(Functors, NanWinsMaxAndMinOnEitherSide) {
  for (const auto& [a, b] : {std::pair<float, float>(NAN, 1), std::pair<float, float>(1, NAN)}) {
    EXPECT_TRUE(std::isnan(MaxFunctor<float>()(a, b)));
    EXPECT_TRUE(std::isnan(MinFunctor<bfloat16>()(bfloat16(a), bfloat16(b))));
  }
  EXPECT_EQ(MaxFunctor<int>()(-1, 2), 2);
  EXPECT_EQ(MinFunctor<int>()(-1, 2), -1);
}

TEST(Functors, IntegersWrapAndNeverTrap) {
  EXPECT_EQ(AddFunctor<int>()(INT32_MAX, 1), INT32_MIN);
  EXPECT_EQ(SubFunctor<int8_t>()(-128, 1), 127);
  EXPECT_EQ(MulFunctor<uint16_t>()(65535, 65535), 1);
  EXPECT_EQ(DivFunctor<int>()(7, 0), 0);
  EXPECT_EQ(DivFunctor<int>()(INT32_MIN, -1), INT32_MIN);
  EXPECT_EQ(FloorDivFunctor<int>()(-7, 0), 0);
}

TEST(Functors, FloorDivRoundsDown) {
  for (int a = -9; a <= 9; ++a) {
    for (const int b : {-4, -3, -1, 1, 3, 4}) {
      EXPECT_EQ(FloorDivFunctor<int>()(a, b), std::floor(1.0 * a / b));
      EXPECT_EQ(FloorDivFunctor<float>()(a, b), std::floor(1.0 * a / b));
    }
  }
}

TEST(Functors, LogicalOnesTakeAnyNonzeroAsTrue) {
  EXPECT_EQ(LogicalAndFunctor<int>()(2, 4), 1);
  EXPECT_EQ(LogicalAndFunctor<float>()(NAN, 0), 0);
  EXPECT_EQ(LogicalOrFunctor<float>()(NAN, 0), 1);
}

TEST(Functors, UnaryOnesConvert) {
  EXPECT_EQ((SquareFunctor<float16, float>(5)(float16(300))), 90000);
  EXPECT_EQ((InverseFunctor<int, int64_t>()(3)), -3);
  EXPECT_FLOAT_EQ((ExpFunctor<float16, float>()(float16(12))), std::exp(12.F));
  EXPECT_EQ(details::Log(bfloat16(1)), 0);
  EXPECT_EQ((DivideFunctor<int, float>(4)(10)), 2.5F);
  EXPECT_EQ((DivideFunctor<int>(4)(-10)), -2);
  EXPECT_EQ((DivideFunctor<float16>(100000)(float16(50000))), float16(float16(50000) / 1e5F));
  EXPECT_EQ((IdentityFunctor<double, int8_t>()(1e9)), 127);
}

template <typename Word>
void CheckDivider(Word most) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const Word divisor =
        trial < 70 ? trial + 1 : ((random() & most) >> trial % (8 * sizeof(Word)) | 1);
    const Divider<Word> divider(divisor);
    for (const Word n : {Word{0}, divisor - 1, divisor, most, most / divisor * divisor - 1,
                         static_cast<Word>(random() & most)}) {
      ASSERT_EQ(divider.Divmod(n).val[0], n / divisor) << n << " / " << divisor;
      ASSERT_EQ(divider.Divmod(n).val[1], n % divisor);
    }
  }
}

TEST(Divider, IsExactOverItsWholeRange) {
  CheckDivider<uint32_t>(UINT32_MAX);
  CheckDivider<uint64_t>(INT64_MAX);
  EXPECT_EQ(details::FastDivMod(1U << 31).Div(UINT32_MAX), 1);
}

TEST(BroadcastConfig, MergesAxesAndRefusesOtherExtents) {
  const details::BroadcastConfig config({4, 5, 1, 3, 2}, {4, 5, 1, 1, 2}, 5);
  EXPECT_EQ(config(60 + 2 * 20 + 7), 20 + 7);
  EXPECT_EQ(config.RunAt(7).length, 13);
  EXPECT_REFUSED(details::BroadcastConfig({4}, {2}, 1), "2 does not broadcast to 4");
  EXPECT_REFUSED(details::BroadcastConfig({4}, {4}, 2), "short of the rank");
}

TEST(GetVectorizedSize, FollowsTheAddress) {
  alignas(16) const float floats[4] = {};
  alignas(32) const double doubles[2] = {};
  EXPECT_EQ(GetVectorizedSize(floats), 4);
  EXPECT_EQ(GetVectorizedSize(floats + 2), 2);
  EXPECT_EQ(GetVectorizedSize(floats + 1), 1);
  EXPECT_EQ(GetVectorizedSize(doubles), 2);
}

}  // namespace
}  // namespace phi::kps
