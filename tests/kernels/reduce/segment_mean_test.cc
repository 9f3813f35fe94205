#include <cmath>

#include "tests/kernels/reduce/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

DenseTensor Offsets(const std::vector<int>& values) {
  return HostTensor<int>({static_cast<int64_t>(values.size())}, values);
}

using SegmentMean = OnEachBackendAndDtype;
PHI_RUN_ON_EACH_BACKEND_WITH(SegmentMean, testing::ValuesIn(kFloatDataTypes));

// The mean length sets how many threads share a run.
TEST_P(SegmentMean, MatchesTheReferenceForShortLongAndEmptyRuns) {
  for (const int rows : {4, 30, 70, 3000, 6000}) {
    const DenseTensor offsets = Offsets({1, 1, 2, rows / 2, rows / 2, rows - 1});
    for (const DDim& dims : {DDim{rows}, DDim{rows, 7}, DDim{rows, 3, 136}}) {
      const DenseTensor x = RandomTensor(dtype(), dims, 1);
      const DenseTensor out = RunOp(ctx(), "segment_mean", {x, offsets});
      EXPECT_EQ(out.dims().size(), dims.size());
      EXPECT_TRUE(IsSegmentMean(out, x, offsets)) << dims;
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(SegmentMean, KeepsALongSumExactAndANanInItsOwnRun) {
  std::vector<double> x(200003, 100);
  x[0] = x[200001] = NAN;
  EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "segment_mean",
                               {HostTensor(dtype(), {200003}, x), Offsets({1, 200001, 200003})}),
                         {100, NAN}));
  EXPECT_TRUE(RoundsFrom(
      RunOp(ctx(), "segment_mean", {HostTensor(dtype(), {0, 2}, {}), Offsets({0, 0})}), {0, 0}));
}

TEST_P(SegmentMean, ClampsBadOffsetsWithAFault) {
  const DenseTensor x = HostTensor(dtype(), {4}, {2, 4, 6, 8});
  const auto expect = [&](const std::vector<int>& offsets, const std::vector<double>& means) {
    EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "segment_mean", {x, Offsets(offsets)}), means));
    EXPECT_EQ(ctx().TakeDataFaults(), kSequenceOffsetsFault);
  };
  expect({INT32_MIN, 2}, {3});
  expect({2, INT32_MAX}, {7});
  expect({0, 3, 1, 4}, {4, 0, 6});
}

TEST_P(SegmentMean, RefusesBadArguments) {
  const DenseTensor x = RandomTensor(dtype(), {4, 2}, 1);
  const auto run = [&](const DenseTensor& data, const DenseTensor& offsets) {
    RunOp(ctx(), "segment_mean", {data, offsets});
  };
  EXPECT_REFUSED(run(x, HostTensor<int16_t>({2}, {0, 4})), "segment_mean: offsets", "int16");
  EXPECT_REFUSED(run(x, HostTensor<int>({1, 2}, {0, 4})), "segment_mean: offsets", "[1, 2]");
  EXPECT_REFUSED(run(x, Offsets({})), "segment_mean: offsets", "empty");
  EXPECT_REFUSED(run(HostTensor(dtype(), make_ddim({}), {1}), Offsets({0})), "x must have an axis");
}

TEST_P(SegmentMean, IsFiniteWhereItsSumIsNot) {
  const int most = dtype() == DataType::FLOAT16 ? 15 : dtype() == DataType::FLOAT64 ? 1023 : 127;
  const double large = std::ldexp(1, most);
  for (const int64_t width : {1, 8}) {
    const DenseTensor x = HostTensor(dtype(), {500, width}, std::vector(500 * width, large));
    EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "segment_mean", {x, Offsets({0, 500})}),
                           std::vector(width, large)));
  }
}

}  // namespace
}  // namespace phi::test
