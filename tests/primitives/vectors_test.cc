#include <gmock/gmock.h>

#include <numeric>
#include <string>
#include <vector>

#include "phi/primitives/reduce.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_split.h"

namespace phi::kps {
namespace {

TEST(VectorSplit, CoversEachElementOnce) {
  alignas(16) const int16_t data[48] = {};
  for (int shift = 0; shift < 8; ++shift) {
    for (int count = 0; count < 40; ++count) {
      const auto aligned = VectorSplit<8>::AtBoundaries(data + shift, count);
      EXPECT_TRUE(aligned.vectors == 0 || IsAligned(data + shift + aligned.VectorStart(0)));
      for (const auto& split : {aligned, VectorSplit<8>::FromStart(count)}) {
        std::vector<int> visits(count);
        for (int i = 0; split.HasLoose(i); ++i) ++visits.at(split.LooseIndex(i));
        for (int i = split.VectorStart(0); i < split.VectorStart(split.vectors); ++i)
          ++visits.at(i);
        EXPECT_THAT(visits, testing::Each(1)) << shift << ", " << count;
        EXPECT_LT(split.loose, 15);
      }
    }
  }
}

TEST(ReadData, GivesTheSameElementsWhateverItKnowsOfTheAddress) {
  alignas(16) int16_t data[32];
  std::iota(std::begin(data), std::end(data), 0);
  EXPECT_THAT(ReadData<16>(data + 8).Unpack().val, testing::ElementsAreArray(data + 8, 16));
  for (int shift = 0; shift < 9; ++shift) {
    const auto expected = testing::ElementsAreArray(data + shift, 8);
    EXPECT_THAT((ReadData<8, Align::kUnknown>(data + shift).Unpack().val), expected);
    EXPECT_THAT((ReadData<8, Align::kElement>(data + shift).Unpack().val), expected);
  }
  WriteData(data + 16, ReadData<16>(data));
  EXPECT_THAT(std::vector(data + 16, data + 32), testing::ElementsAreArray(data, 16));
}

TEST(Reduce, CombinesAThreadsValuesInTheOrderAskedFor) {
  const std::string values[] = {"a", "b", "c", "d"};
  const auto join = [](const std::string& a, const std::string& b) { return "(" + a + b + ")"; };
  EXPECT_EQ(Reduce(values, join), "(((ab)c)d)");
  EXPECT_EQ(Reduce<Order::kHalves>(values, join), "((ac)(bd))");
  EXPECT_EQ(Reduce<Order::kPairs>(values, join), "((ab)(cd))");
}

}  // namespace
}  // namespace phi::kps
