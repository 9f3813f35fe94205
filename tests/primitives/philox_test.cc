#include "phi/primitives/philox.h"

#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "phi/primitives/order_key.h"

namespace phi::kps {
namespace {

// The known answers published with Random123.
TEST(Philox, GivesThePublishedAnswers) {
  const auto expect = [](Bits128 actual, uint64_t low, uint64_t high) {
    EXPECT_EQ(actual.low, low);
    EXPECT_EQ(actual.high, high);
  };
  expect(Philox(0, {0, 0}), 0xe169c58d'6627e8d5, 0x9b00dbd8'bc57ac4c);
  expect(Philox(UINT64_MAX, {UINT64_MAX, UINT64_MAX}), 0x41c83b0e'408f276d, 0x6d5451fd'a20bc7c6);
  expect(Philox(0x299f31d0'a4093822, {0x85a308d3'243f6a88, 0x03707344'13198a2e}),
         0x94fdcceb'd16cfe09, 0x24126ea1'5001e420);
}

TEST(UniformBelow, CoversTheRangeAndStaysInIt) {
  EXPECT_EQ(UniformBelow(0, 10), 0);
  EXPECT_EQ(UniformBelow(uint64_t{1} << 63, 10), 5);
  EXPECT_EQ(UniformBelow(UINT64_MAX, 10), 9);
}

TEST(OrderKey, SortsAsValuesDoWithNanLowest) {
  uint32_t previous = OrderKey(NAN);
  for (const float value : {-INFINITY, -1.F, -FLT_TRUE_MIN, 0.F, FLT_TRUE_MIN, FLT_MAX, INFINITY}) {
    EXPECT_GT(OrderKey(value), previous) << value;
    previous = OrderKey(value);
    EXPECT_EQ(FromOrderKey(previous), value);
  }
  EXPECT_EQ(OrderKey(-0.F), OrderKey(0.F));
  EXPECT_TRUE(std::isnan(FromOrderKey(OrderKey(-NAN))));
}

}  // namespace
}  // namespace phi::kps
