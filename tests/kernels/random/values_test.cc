#include <cmath>

#include "phi/kernels/gaussian_kernel.h"
#include "phi/kernels/uniform_kernel.h"
#include "tests/kernels/random/fills.h"
#include "tests/kernels/random/reference.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using testing::Each;
using Values = Fills;
PHI_RUN_ON_EACH_FILL(Values);

// The longest gives each block several tiles, and the last block a part of one.
TEST_P(Values, AShortFillIsAPrefixOfALongOneAndTheBackendsAgree) {
  const DenseTensor uniform = Uniform(3000001, -3, 0.7, 5), gaussian = Gaussian(3000001, 2, 0.5, 5);
  EXPECT_TRUE(IsUniformFill(uniform, {5, 0}, -3, 0.7));
  EXPECT_TRUE(IsGaussianFill(gaussian, {5, 0}, 2, 0.5));
  for (const int64_t count : {1, 1000, 1000000}) {
    EXPECT_TRUE(BytesOf(Uniform(count, -3, 0.7, 5)) == BytesOf(uniform.Slice(0, count)));
    EXPECT_TRUE(BytesOf(Gaussian(count, 2, 0.5, 5)) == BytesOf(gaussian.Slice(0, count)));
  }
  EXPECT_TRUE(BytesOf(uniform) == BytesOf(RunOp(CPUContext(), "uniform", {},
                                                {IntArray{3000001}, dtype(), -3.0, 0.7, 5})));
}

TEST_P(Values, OnlySeedZeroAndSomethingToFillAdvanceTheGenerator) {
  Generator twin(42);
  ctx().GetGenerator()->SetCurrentSeed(42);
  Uniform(10, 0, 1, -7);
  Gaussian(0, 0, 1, 0);
  EXPECT_TRUE(IsUniformFill(Uniform(999, 0, 1, 0), twin.NextStream(), 0, 1));
  EXPECT_TRUE(IsGaussianFill(Gaussian(999, 0, 1, 0), twin.NextStream(), 0, 1));
}

TEST_P(Values, NarrowRangesKeepToTheirValues) {
  const double step = EpsilonOf(dtype());
  EXPECT_THAT(AsDoubles(Uniform(99, 1.5, 1.5, 1)), Each(1.5));
  EXPECT_THAT(AsDoubles(Uniform(99, 1, 1 + step, 1)), Each(1));
  EXPECT_THAT(AsDoubles(Uniform(99, -1 - step, -1, 1)), Each(-1 - step));
  EXPECT_THAT(AsDoubles(Uniform(9999, -1e-3, 0, 1)), Each(testing::Lt(0)));
  EXPECT_THAT(AsDoubles(Gaussian(99, -2, 0, 1)), Each(-2));
  if (dtype() == DataType::FLOAT64) return;
  EXPECT_THAT(AsDoubles(Uniform(99, 1 + step / 4, 1 + 1.75 * step, 1)), Each(1 + step));
  EXPECT_REFUSED(Uniform(9, 1 + step / 4, 1 + step, 1), "uniform: [min, max) must hold a");
}

TEST_P(Values, TheWidestRangeDoesNotOverflow) {
  const double most = VisitDataType(dtype(), [](auto zero) {
    return static_cast<double>(std::numeric_limits<decltype(zero)>::max());
  });
  double mean = 0;
  for (const double value : AsDoubles(Uniform(10000, -most, most, 1))) {
    ASSERT_TRUE(value >= -most && value < most);
    mean += value / most / 10000;
  }
  EXPECT_NEAR(mean, 0, 0.025);
}

TEST_P(Values, InPlaceOpsFillTheirInputAndTheDiagonalAppliesWithEitherSeed) {
  ctx().GetGenerator()->SetCurrentSeed(3);
  DenseTensor x = ToDevice(ctx(), RandomTensor(dtype(), {3, 4}, 1));
  const void* data = x.data();
  for (const int seed : {0, 3}) {
    FindOp("uniform_inplace")(ctx(), {x}, {0.F, 1.F, seed, 3, 4, -8.F}, {&x});
    EXPECT_TRUE(IsUniformFill(ToHost(ctx(), x), {3, 0}, 0, 1, {3, 5, -8}));
  }
  FindOp("gaussian_inplace")(ctx(), {x}, {{"seed", 4}}, {&x});
  EXPECT_TRUE(IsGaussianFill(ToHost(ctx(), x), {4, 0}, 0, 1));
  EXPECT_EQ(x.data(), data);
}

TEST_P(Values, BadArgumentsChangeNeitherTheOutputNorTheGenerator) {
  GuardedTensor out(ctx(), {dtype(), {3, 4}});
  const uint64_t offset = ctx().GetGenerator()->GetState().offset;
  const auto raw = [&](const IntArray& shape, double min, double max, int num = 0, int step = 0) {
    FindOp("uniform_raw")(ctx(), {}, {shape, dtype(), min, max, 0, num, step}, {&out.tensor()});
  };
  const auto gaussian = [&](const IntArray& shape, float mean, float std) {
    FindOp("gaussian")(ctx(), {}, {shape, mean, std, 0, dtype()}, {&out.tensor()});
  };
  const int64_t huge = int64_t{1} << 40;
  EXPECT_REFUSED(raw({3, 4}, 2, 1), "uniform_raw: min must be at most max", "2 and 1");
  EXPECT_REFUSED(raw({3, 4}, NAN, 1), "must be finite", "nan");
  EXPECT_REFUSED(raw({3, 4}, 0, INFINITY), "must be finite", "inf");
  EXPECT_REFUSED(raw({3, -4}, 0, 1), "shape must have no negative extent", "[3, -4]");
  EXPECT_REFUSED(raw({huge, huge}, 0, 1), "shape must fit in memory");
  EXPECT_REFUSED(raw({3, 4}, 0, 1, 4, 3), "diagonal must fit", "element 12");
  EXPECT_REFUSED(raw({3, 4}, 0, 1, INT32_MAX, INT32_MAX), "diagonal must fit");
  EXPECT_REFUSED(raw({3, 4}, 0, 1, 1, -1), "must not be negative");
  EXPECT_REFUSED(gaussian({3, 4}, 0, -1), "gaussian: std must be", "-1");
  EXPECT_REFUSED(gaussian({3, 4}, 0, NAN), "std must be finite");
  EXPECT_REFUSED(gaussian({3, 4}, INFINITY, 1), "mean must be finite");
  EXPECT_REFUSED(gaussian({3, 5}, 0, 1), "out needs");
  EXPECT_REFUSED(gaussian(std::vector<int>(10, 1), 0, 1), "at most 9 axes");
  EXPECT_TRUE(out.IsUntouched());
  EXPECT_EQ(out.tensor().dims(), DDim({3, 4}));
  EXPECT_EQ(ctx().GetGenerator()->GetState().offset, offset);
}

TEST(Float16Uniform, ClampsARangeWiderThanItsOwnAndRefusesOneOutside) {
  const CPUContext ctx;
  DenseTensor out;
  UniformKernel<float16>(ctx, {999}, DataType::UNDEFINED, -1e5, 1e5, 1, &out);
  EXPECT_THAT(AsDoubles(out), Each(testing::DoubleNear(0, 65504)));
  for (const double min : {65505.0, 7e4, -9e4}) {
    EXPECT_REFUSED(UniformKernel<float16>(ctx, {9}, {}, min, min + 1e4, 1, &out), "must hold");
  }
  EXPECT_REFUSED(UniformKernel<float16>(ctx, {9}, {}, 7e4, 7e4, 1, &out), "must hold");
}

using HugeFill = OnGpu;
TEST_F(HugeFill, IsRightPastTwoToTheThirtySecond) {
  constexpr int64_t kCount = (int64_t{1} << 32) + 1003;
  DenseTensor out;
  GaussianKernel<bfloat16>(gpu(), {kCount}, 0, 1, 6, DataType::BFLOAT16, &out);
  for (const int64_t first : {kCount / 2 - 2000, kCount - 4000}) {
    EXPECT_TRUE(IsGaussianFill(ToHost(ctx(), out.Slice(first, first + 4000)), {6, 0}, 0, 1, first));
  }
}

}  // namespace
}  // namespace phi::test
