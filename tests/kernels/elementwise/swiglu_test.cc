#include <cmath>

#include "phi/kernels/swiglu_kernel.h"
#include "tests/kernels/elementwise/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

class Swiglu : public OnEachBackendAndDtype {
 protected:
  DenseTensor Gated(const DenseTensor& x, const optional<DenseTensor>& y = none,
                    DenseTensor out = {}) const {
    FindOp("swiglu")(ctx(), {x, y}, {}, {&out});
    return ToHost(ctx(), out);
  }

  DenseTensor Random(const DDim& dims, uint32_t seed = 1) const {
    return ToDevice(ctx(), RandomTensor(dtype(), dims, seed, -9, 9));
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(Swiglu, testing::ValuesIn(kFloatDataTypes));

TEST_P(Swiglu, TheFirstHalfOfARowIsTheGate) {
  const DenseTensor out =
      RunOp(ctx(), "swiglu", {HostTensor(dtype(), {2, 4}, {0, 1, 5, 3, -1, 2, 4, -1})});
  EXPECT_EQ(out.dims(), DDim({2, 2}));
  EXPECT_TRUE(RoundsFrom(out, {0, 2.193176, -1.075766, -1.761594}, {2e-6}));
}

TEST_P(Swiglu, OneTensorEqualsItsTwoHalves) {
  // With a width of 12 or 6, a row is whole vectors in some dtypes and its half is not.
  for (const DDim& dims : {DDim{2}, DDim{5, 12}, DDim{5, 24}, DDim{2, 3, 64}, DDim{3, 2002}}) {
    const int64_t width = dims[dims.size() - 1] / 2;
    const DenseTensor both = Random(dims), out = Gated(both);
    const DenseTensor x = Narrow(both, -1, 0, width), y = Narrow(both, -1, width, 2 * width);
    EXPECT_TRUE(IsSwiglu(out, ReadView(ctx(), x), ReadView(ctx(), y)));
    EXPECT_TRUE(BytesOf(Gated(x, y)) == BytesOf(out)) << dims;
  }
  EXPECT_EQ(Gated(Random({3, 0})).dims(), DDim({3, 0}));
}

TEST_P(Swiglu, GapsAndAlignmentChangeNoBits) {
  const DenseTensor x = Random({2, 3, 32}), y = Random({2, 3, 32}, 2);
  for (const int64_t gap : {1, 8}) {
    const DenseTensor spaced = SpacedCopy(ctx(), ToHost(ctx(), x), gap);
    EXPECT_TRUE(BytesOf(Gated(spaced)) == BytesOf(Gated(x))) << gap;
    EXPECT_TRUE(BytesOf(Gated(spaced, y)) == BytesOf(Gated(x, y))) << gap;
    EXPECT_TRUE(BytesOf(Gated(y, spaced)) == BytesOf(Gated(y, x))) << gap;
  }
}

TEST_P(Swiglu, WorksInPlaceOfEitherInput) {
  for (const bool of_x : {true, false}) {
    const DenseTensor x = Random({7, 40}), y = Random({7, 40}, 2);
    const std::string expected = BytesOf(Gated(x, y));
    Gated(x, y, of_x ? x : y);
    EXPECT_TRUE(BytesOf(ToHost(ctx(), of_x ? x : y)) == expected);
  }
}

TEST_P(Swiglu, TakesGatesWhoseExponentialOverflows) {
  const std::vector<double> gates = {-60000, -800, -100, -88, -87,   -20,
                                     -1e-4,  20,   89,   800, 60000, NAN};
  const DenseTensor x = HostTensor(dtype(), {12}, gates),
                    y = RandomTensor(dtype(), {12}, 2, 0.5, 1);
  EXPECT_TRUE(IsSwiglu(RunOp(ctx(), "swiglu", {x, y}), x, y));
  const DenseTensor infinite = HostTensor(dtype(), {4}, {-INFINITY, INFINITY, 2, -2});
  EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "swiglu", {infinite}), {0, -INFINITY}));
}

TEST_P(Swiglu, RefusesWhatItCannotPair) {
  DenseTensor x = Random({4, 6});
  EXPECT_REFUSED(Gated(Random({4, 5})), "x must have a last axis of even length");
  EXPECT_REFUSED(Gated(Random(make_ddim({}))), "x must have at least one axis");
  EXPECT_REFUSED(Gated(x, Random({6})), "y must have x's shape [4, 6]");
  EXPECT_REFUSED(Gated(x, NanTensor(ctx(), DataType::INT32, {4, 6})), "y must be", "but is int32");
  EXPECT_REFUSED(Gated(SpacedCopy(ctx(), RandomTensor(dtype(), {2, 2, 2, 4}, 1), 1)),
                 "at most two strides between its rows");
  EXPECT_REFUSED(Gated(x, none, Reshaped(x.Slice(0, 2), {4, 3})), "out must not overlap x");
  EXPECT_REFUSED(FindOp("swiglu")(ctx(), {x}, {}, {&x}), "out must not be x");
  EXPECT_EQ(x.dims(), DDim({4, 6}));
}

using SwigluKernel = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(SwigluKernel);

TEST_P(SwigluKernel, Links) {
  const DenseTensor x = RandomTensor(DataType::BFLOAT16, {3, 8}, 1);
  DenseTensor out;
  WithContext([&](const auto& ctx) {
    SwiGLUKernel<bfloat16>(ctx, ToDevice(ctx, x), ToDevice(ctx, x), &out);
  });
  EXPECT_TRUE(IsSwiglu(ToHost(ctx(), out), x, x));
}

}  // namespace
}  // namespace phi::test
