// Views that take turns in memory do not overlap. The rule is every op's, but only one that writes
// through strides can show it.
#include <algorithm>
#include <random>
#include <set>

#include "tests/support/errors.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

void Rotate(const DenseTensor& x, DenseTensor out) {
  FindOp("fused_rotary_position_embedding")(CPUContext(), {x}, {}, {&out});
}

std::set<const float*> ElementsOf(const DenseTensor& view) {
  std::set<const float*> elements;
  for (int64_t i = 0; i < view.numel(); ++i) {
    const auto* element = view.data<float>();
    int64_t rest = i;
    for (int axis = 3; axis >= 0; rest /= view.dims()[axis--])
      element += rest % view.dims()[axis] * view.strides()[axis];
    elements.insert(element);
  }
  return elements;
}

TEST(Overlap, PartsOfAnyAxisAreApartUntilTheyShareAnElement) {
  const DenseTensor whole = RandomTensor(DataType::FLOAT32, {4, 4, 4, 4}, 1);
  for (int axis = 0; axis < 4; ++axis) {
    SCOPED_TRACE(axis);
    const DenseTensor low = Narrow(whole, axis, 0, 2), middle = Narrow(whole, axis, 1, 3),
                      high = Narrow(whole, axis, 2, 4);
    EXPECT_NO_THROW(Rotate(low, high));
    EXPECT_NO_THROW(Rotate(high, low));
    EXPECT_NO_THROW(Rotate(middle, middle));
    EXPECT_REFUSED(Rotate(low, middle), "out_q must not overlap q");
    EXPECT_REFUSED(Rotate(high, middle), "out_q must not overlap q");
  }
}

TEST(Overlap, ARowThatRunsIntoTheNextTurnOverlaps) {
  const DenseTensor block = RandomTensor(DataType::FLOAT32, {99}, 1);
  const auto rows_from = [&](int64_t first) {
    return ViewInto(block, first, {1, 3, 1, 4}, {30, 10, 4, 1});
  };
  for (const int64_t first : {4, 6, 14}) EXPECT_NO_THROW(Rotate(rows_from(0), rows_from(first)));
  for (const int64_t first : {3, 7, 10, 23})
    EXPECT_REFUSED(Rotate(rows_from(0), rows_from(first)), "must not overlap") << first;
}

TEST(Overlap, NoViewsThatShareAnElementAreAccepted) {
  const DenseTensor block = RandomTensor(DataType::FLOAT32, {400}, 1, 0, 0);
  std::mt19937 random(1);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  const auto any_strides = [&] { return DDim{12 * below(6), 4 * below(7), below(13), 1}; };
  int interleaved = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const DDim dims{1 + below(2), 1 + below(3), 1 + below(2), 2};
    const DenseTensor x = ViewInto(block, below(24), dims, any_strides());
    const DenseTensor out =
        ViewInto(block, below(24), dims, trial % 2 == 0 ? x.strides() : any_strides());
    if (x.data() == out.data()) continue;  // it may be in place
    try {
      Rotate(x, out);
    } catch (const EnforceNotMet& error) {
      ASSERT_THAT(error.what(), testing::HasSubstr("overlap"));
      continue;
    }
    const std::set<const float*> read = ElementsOf(x), written = ElementsOf(out);
    const bool is_apart = std::none_of(
        read.begin(), read.end(), [&](const float* element) { return written.count(element) > 0; });
    ASSERT_TRUE(is_apart && static_cast<int64_t>(written.size()) == out.numel())
        << Sprintf("shape %s, with strides %s from byte %d and %s from %d", dims, x.strides(),
                   x.offset(), out.strides(), out.offset());
    interleaved += *read.begin() < *written.rbegin() && *written.begin() < *read.rbegin() ? 1 : 0;
  }
  EXPECT_GT(interleaved, 100);
}

}  // namespace
}  // namespace phi::test
