#include <cmath>

#include "tests/kernels/softmax/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Softmax = OnEachBackendAndDtype;
PHI_RUN_ON_EACH_BACKEND_WITH(Softmax, testing::ValuesIn(kFloatDataTypes));

// Held by lanes, warps, a block and a cluster, and streamed; and in a batch that fills the card.
TEST_P(Softmax, MatchesTheReferenceAtEveryKindOfWidthAndInPlace) {
  for (const DDim& dims : {DDim{5, 1}, DDim{5, 7}, DDim{700, 13}, DDim{9, 64}, DDim{3, 1001},
                           DDim{3, 8192}, DDim{2, 50257}, DDim{2, 128256}, DDim{9, 128257},
                           DDim{1, 300001}, DDim{1, 420000}, DDim{300, 4096}, DDim{1200, 1001}}) {
    const DenseTensor x = RandomTensor(dtype(), dims, 1, -20, 9);
    const DenseTensor out = RunOp(ctx(), "softmax", {x});
    EXPECT_TRUE(IsSoftmax(out, x, 1));

    const DenseTensor last = x.Slice(dims[0] - 1, dims[0]);
    GuardedTensor shifted(ctx(), last.meta(), 1);
    Copy(ctx(), last, ctx().GetPlace(), true, &shifted.tensor());
    FindOp("softmax")(ctx(), {shifted.tensor()}, {}, {&shifted.tensor()});
    EXPECT_TRUE(BytesOf(ToHost(ctx(), shifted.tensor())) ==
                BytesOf(out.Slice(dims[0] - 1, dims[0])))
        << dims;
    EXPECT_TRUE(shifted.GuardsAreIntact());
  }
}

// Both sides of the shortest and the longest row that Hopper copies to shared memory, and of what
// one block can hold. Each row starts at another alignment, and so does the output.
TEST_P(Softmax, GivesALongRowTheSameBitsInAnyBatchAndAtAnyAlignment) {
  for (const int64_t bytes : {16 << 10, 51 << 10, 816 << 10}) {
    for (const int64_t more : {0, 1}) {
      const int64_t rows = bytes < 1 << 16 ? 70 : 2;
      const DenseTensor x =
          RandomTensor(dtype(), {rows, bytes / static_cast<int64_t>(SizeOf(dtype())) + more}, 2);
      GuardedTensor out(ctx(), x.meta(), 3);
      FindOp("softmax")(ctx(), {ToDevice(ctx(), x)}, {}, {&out.tensor()});
      EXPECT_TRUE(out.GuardsAreIntact());
      const DenseTensor last = x.Slice(rows - 1, rows);
      const DenseTensor alone = RunOp(ctx(), "softmax", {last});
      EXPECT_TRUE(IsSoftmax(alone, last, 1));
      EXPECT_TRUE(BytesOf(ToHost(ctx(), out.tensor()).Slice(rows - 1, rows)) == BytesOf(alone))
          << x.dims();
    }
  }
}

TEST_P(Softmax, MatchesTheReferenceAlongOtherAxes) {
  for (const DDim& dims :
       {DDim{3, 5, 7}, DDim{2, 1000, 33}, DDim{20001, 1, 2}, DDim{3, 2500, 35}, DDim{5, 9001, 3},
        DDim{2, 600, 6}, DDim{17, 50, 37}, DDim{2, 512, 70}, DDim{2, 513, 33}}) {
    const DenseTensor x = RandomTensor(dtype(), dims, 1);
    for (const int axis : {0, 1})
      EXPECT_TRUE(IsSoftmax(RunOp(ctx(), "softmax", {x}, {axis - 3}), x, axis));
  }
}

TEST_P(Softmax, TakesMasksLargeValuesAndBadLines) {
  constexpr double kInf = INFINITY;
  const DenseTensor x = HostTensor(dtype(), {4, 4},
                                   {60000, -kInf, 60000, -60000,  //
                                    -kInf, -kInf, -kInf, -kInf,   //
                                    60000, -kInf, 60000, NAN,     //
                                    -60000, -kInf, -60000, -60000});
  const double third = 1.0 / 3;
  const std::vector<double> slack = {WorkingEpsilonOf(dtype())};
  EXPECT_TRUE(RoundsFrom(
      RunOp(ctx(), "softmax", {x}),
      {0.5, 0, 0.5, 0, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, third, 0, third, third}, slack));
  EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "softmax", {x}, {0}),
                         {0.5, NAN, 0.5, NAN, 0, NAN, 0, NAN, 0.5, NAN, 0.5, NAN, 0, NAN, 0, NAN},
                         slack));
}

// On Hopper, most blocks of the cluster then hold only -inf.
TEST_P(Softmax, TakesLongRowsThatAreMostlyMasked) {
  constexpr int64_t kWidth = 50257;
  std::vector<double> x(4 * kWidth, -INFINITY), expected(x.size(), NAN);
  std::fill_n(expected.begin(), kWidth, 0);
  x[7] = x[40000] = x[2 * kWidth] = 500;
  expected[7] = expected[40000] = 0.5;
  x[3 * kWidth + 20000] = INFINITY;
  x[3 * kWidth - 1] = NAN;
  EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "softmax", {HostTensor(dtype(), {4, kWidth}, x)}), expected));
}

TEST_P(Softmax, GivesOneForAScalarAndRefusesABadAxis) {
  const DenseTensor scalar = HostTensor(dtype(), make_ddim({}), {-3});
  EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "softmax", {scalar}), {1}));
  EXPECT_REFUSED(RunOp(ctx(), "softmax", {scalar}, {1}), "softmax: axis must lie in [-1, 1)");
}

}  // namespace
}  // namespace phi::test
