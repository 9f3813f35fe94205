#include <algorithm>
#include <numeric>

#include "tests/kernels/indexing/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Transpose = OnEachBackendAndDtype;
PHI_RUN_ON_EACH_BACKEND_WITH(Transpose, testing::Values(DataType::UINT8, DataType::FLOAT16,
                                                        DataType::FLOAT32, DataType::INT64));

// These take in short axes, and runs that move as words of every size.
TEST_P(Transpose, MatchesTheReferenceForEveryOrderOfAxes) {
  for (const DDim& dims :
       {DDim{65, 3, 130}, DDim{2, 33, 17, 2}, DDim{17, 1, 20, 16}, DDim{3, 0, 2}}) {
    const DenseTensor x = RandomTensor(dtype(), dims, 1, 0, 250);
    std::vector<int> axes(dims.size());
    std::iota(axes.begin(), axes.end(), 0);
    do {
      EXPECT_TRUE(IsTransposition(RunOp(ctx(), "transpose", {x}, {axes}), x, axes));
    } while (std::next_permutation(axes.begin(), axes.end()));
  }
}

// These take each size of tile, with last tiles that overlap, or have axes too short for any.
TEST_P(Transpose, TakesLargeMatricesOfAnyProportion) {
  if (backend() == Backend::CPU) GTEST_SKIP() << "the CPU has no tiles";
  for (const DDim& dims :
       {DDim{2, 510, 601}, DDim{1, 40001, 15}, DDim{1, 15, 40001}, DDim{1, 80001, 7},
        DDim{1, 7, 80001}, DDim{2, 140001, 2}, DDim{2, 2, 140001}, DDim{2100, 16, 16},
        DDim{30001, 3, 7}, DDim{3, 1201, 1168}, DDim{2, 240001, 9}, DDim{5, 33, 7001}}) {
    const DenseTensor x = RandomTensor(dtype(), dims, 1, 0, 250);
    const std::vector<int> axes = {0, 2, 1};
    EXPECT_TRUE(IsTransposition(RunOp(ctx(), "transpose", {x}, {axes}), x, axes));
  }
}

TEST_P(Transpose, TakesRanksFromZeroToNineAndNegativeAxes) {
  const DenseTensor x = RandomTensor(dtype(), {2, 3, 2, 2, 3, 2, 2, 3, 2}, 1, 0, 250);
  const std::vector<int> reversed = {-1, 7, 6, 5, 4, 3, 2, 1, -9};
  EXPECT_TRUE(
      IsTransposition(RunOp(ctx(), "transpose", {x}, {reversed}), x, {8, 7, 6, 5, 4, 3, 2, 1, 0}));
  const DenseTensor scalar = HostTensor(dtype(), make_ddim({}), {7});
  EXPECT_TRUE(
      IsTransposition(RunOp(ctx(), "transpose", {scalar}, {std::vector<int>()}), scalar, {}));
}

TEST_P(Transpose, RefusesAxesThatAreNoPermutation) {
  const DenseTensor x = RandomTensor(dtype(), {2, 3}, 1, 0, 9);
  for (const std::vector<int>& axes : {std::vector{0}, {0, 1, 2}, {1, -1}, {0, 2}, {-3, 0}})
    EXPECT_REFUSED(RunOp(ctx(), "transpose", {x}, {axes}),
                   "transpose: axis must name each axis of x once");
}

}  // namespace
}  // namespace phi::test
