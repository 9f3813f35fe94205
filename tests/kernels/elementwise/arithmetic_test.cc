#include <cmath>
#include <numeric>
#include <random>

#include "phi/kernels/arithmetic_kernel.h"
#include "phi/kernels/full_kernel.h"
#include "tests/kernels/elementwise/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;
using Arithmetic = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Arithmetic);

TEST_P(Arithmetic, BroadcastsRandomShapesUpToRankNine) {
  const DataType dtypes[] = {DataType::FLOAT32, DataType::BFLOAT16, DataType::INT64};
  const int64_t extents[] = {1, 2, 3, 5, 8, 16, 33, 128};
  std::mt19937 random(4);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<int64_t> whole, shapes[2];
    for (int64_t size = 1; static_cast<int>(whole.size()) < trial % 10; size *= whole.back()) {
      whole.push_back(extents[random() % (size < 60 ? 8 : size < 8000 ? 3 : 1)]);
    }
    std::shuffle(whole.begin(), whole.end(), random);
    for (const int64_t extent : whole) {
      const uint32_t broadcast = random() % 3;  // one of the two, or neither
      for (uint32_t i = 0; i < 2; ++i) shapes[i].push_back(broadcast == i ? 1 : extent);
    }
    std::vector<int64_t>& shorter = shapes[trial / 10 % 2];
    while (!shorter.empty() && shorter[0] == 1) shorter.erase(shorter.begin());

    const DenseTensor x = RandomTensor(dtypes[trial % 3], make_ddim(shapes[0]), trial, -99, 99);
    const DenseTensor y = RandomTensor(dtypes[trial % 3], make_ddim(shapes[1]), ~trial, -99, 99);
    SCOPED_TRACE(Sprintf("%s with %s", x.dims(), y.dims()));
    const DenseTensor sum = RunOp(ctx(), "add", {x, y});
    ASSERT_EQ(sum.dims(), make_ddim(whole));
    ASSERT_TRUE(IsSum(sum, x, y));
    ASSERT_TRUE(IsProduct(RunOp(ctx(), "multiply", {x, y}), x, y));
  }
}

TEST_P(Arithmetic, WorksInPlaceOnEitherInputOrBoth) {
  DenseTensor x = ToDevice(ctx(), HostTensor<float>({2, 2}, {1, 2, 3, 4}));
  DenseTensor row = ToDevice(ctx(), HostTensor<float>({2}, {10, 20}));
  const Op add = FindOp("add");
  add(ctx(), {x, row}, {}, {&x});
  add(ctx(), {row, x}, {}, {&x});
  add(ctx(), {x, x}, {}, {&x});
  EXPECT_THAT(Download<float>(ctx(), x), ElementsAre(42, 84, 46, 88));

  EXPECT_REFUSED(add(ctx(), {x, row}, {}, {&row}), "add: out may be an input only if", "[2, 2]");
  EXPECT_EQ(row.dims(), DDim({2}));
  const DenseTensor first_row = x.Slice(0, 1);
  EXPECT_REFUSED(add(ctx(), {x, first_row}, {}, {&x}), "out must not overlap y");
}

TEST_P(Arithmetic, RefusesMismatchesBeforeWriting) {
  const DenseTensor x = ToDevice(ctx(), RandomTensor(DataType::FLOAT32, {2, 3}, 1));
  GuardedTensor out(ctx(), x.meta());
  const auto multiply = [&](DataType dtype, const DDim& dims) {
    const DenseTensor y = ToDevice(ctx(), RandomTensor(dtype, dims, 2));
    FindOp("multiply")(ctx(), {x, y}, {}, {&out.tensor()});
  };
  EXPECT_REFUSED(multiply(DataType::FLOAT32, {2}), "multiply: x and y must broadcast",
                 "[2, 3] and [2]");
  EXPECT_REFUSED(multiply(DataType::FLOAT16, {3}), "y must be float32, but is float16");
  EXPECT_TRUE(out.IsUntouched());
}

TEST_P(Arithmetic, IntegersAreExactAndWrapAround) {
  const DenseTensor x = HostTensor<int64_t>({2}, {INT64_MAX, (int64_t{1} << 60) + 1});
  const auto values = [&](const DenseTensor& out) { return Download<int64_t>(CPUContext(), out); };
  EXPECT_THAT(values(RunOp(ctx(), "add", {x, x})), ElementsAre(-2, (int64_t{1} << 61) + 2));
  EXPECT_THAT(values(RunOp(ctx(), "scale", {x}, {1, 1})),
              ElementsAre(INT64_MIN, (int64_t{1} << 60) + 2));
  EXPECT_REFUSED(RunOp(ctx(), "scale", {x}, {0.5}), "scale: scale must be a whole number", "0.5");
  EXPECT_REFUSED(RunOp(ctx(), "scale", {x}, {1, 1e30}), "bias must be a whole number that fits");
}

TEST_P(Arithmetic, ScaleAddsItsBiasOnEitherSideAndRoundsOnce) {
  const DenseTensor x = HostTensor(DataType::FLOAT16, {2}, {60000, -1});
  EXPECT_THAT(AsDoubles(RunOp(ctx(), "scale", {x}, {2, -70016})), ElementsAre(49984, -INFINITY));
  EXPECT_THAT(AsDoubles(RunOp(ctx(), "scale", {x}, {0.5, 20000, false})),
              ElementsAre(40000, 10000));
  EXPECT_EQ(BytesOf(RunOp(ctx(), "scale", {x})), BytesOf(x));
}

TEST_P(Arithmetic, GeluIsRightForEverySixteenBitValue) {
  for (const DataType dtype : {DataType::FLOAT16, DataType::BFLOAT16}) {
    DenseTensor x = RandomTensor(dtype, {1 << 16}, 1);
    std::iota(static_cast<uint16_t*>(x.data()), static_cast<uint16_t*>(x.data()) + x.numel(), 0);
    EXPECT_TRUE(IsGelu(RunOp(ctx(), "gelu", {x}), x, false));
  }
}

TEST_P(Arithmetic, GeluIsRightInBothFormsAndAtTheExtremes) {
  for (const DataType dtype : kFloatDataTypes) {
    for (const bool approximate : {false, true}) {
      for (const DenseTensor& x :
           {RandomTensor(dtype, {20000}, 1, -12, 12),
            HostTensor(dtype, {8}, {0, 1e-6, 6e4, -6e4, -30, INFINITY, -INFINITY, NAN})}) {
        EXPECT_TRUE(IsGelu(RunOp(ctx(), "gelu", {x}, {approximate}), x, approximate));
      }
    }
  }
}

using HugeSum = OnGpu;
TEST_F(HugeSum, BroadcastsPastTwoToTheThirtySecond) {
  constexpr int64_t kRows = 65537, kColumns = 65541;
  const DenseTensor column = RandomTensor(DataType::FLOAT16, {kRows, 1}, 1);
  const DenseTensor row = RandomTensor(DataType::FLOAT16, {kColumns}, 2);
  DenseTensor sum;
  AddKernel<float16>(gpu(), ToDevice(ctx(), column), ToDevice(ctx(), row), &sum);
  MultiplyKernel<float16>(gpu(), sum, Full<float16>(gpu(), {1}, 1), &sum);
  for (const int64_t r : {int64_t{0}, kRows / 2, kRows - 1}) {
    EXPECT_TRUE(IsSum(ToHost(ctx(), sum.Slice(r, r + 1)), column.Slice(r, r + 1), row)) << r;
  }
}

}  // namespace
}  // namespace phi::test
