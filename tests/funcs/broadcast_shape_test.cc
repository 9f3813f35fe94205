#include <gtest/gtest.h>

#include "phi/funcs/elementwise.h"

namespace phi::funcs {
namespace {

TEST(BroadcastShape, FollowsNumPy) {
  EXPECT_EQ(BroadcastShape({8, 1, 6, 1}, {7, 1, 5}), DDim({8, 7, 6, 5}));
  EXPECT_EQ(BroadcastShape({1}, {3, 0}), DDim({3, 0}));
  EXPECT_EQ(BroadcastShape(make_ddim({}), {2}), DDim({2}));
  EXPECT_EQ(BroadcastShape({2, 3}, {2}).size(), -1);
  EXPECT_EQ(BroadcastShape({0}, {2}).size(), -1);
}

}  // namespace
}  // namespace phi::funcs
