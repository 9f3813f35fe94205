#include <cmath>

#include "tests/kernels/reduce/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

class Reduce : public OnEachBackend {
 protected:
  DenseTensor Run(const char* op, const DenseTensor& x, const Axes& axes,
                  std::vector<OpAttribute> others = {}) const {
    others.insert(others.begin(), AxesAttribute(op, axes));
    return RunOp(ctx(), op, {x}, others);
  }

  std::vector<double> Values(const char* op, const DenseTensor& x, const Axes& axes,
                             std::vector<OpAttribute> others = {}) const {
    return AsDoubles(Run(op, x, axes, std::move(others)));
  }

  static DenseTensor Filled(DataType dtype, const DDim& dims, double value) {
    return HostTensor(dtype, dims, std::vector<double>(product(dims), value));
  }

  const DenseTensor example_ = HostTensor<int32_t>({2, 3}, {1, 2, 4, -1, -2, -4});
};
PHI_RUN_ON_EACH_BACKEND(Reduce);

TEST_P(Reduce, GivesTheWorkedExample) {
  const DenseTensor sums = Run("sum", example_, {-1});
  EXPECT_EQ(sums.dtype(), DataType::INT64);
  EXPECT_THAT(AsDoubles(sums), ElementsAre(7, -7));
  EXPECT_THAT(Values("mean", example_, {1}), ElementsAre(2, -2));
  EXPECT_THAT(Values("prod", example_, {0}), ElementsAre(-1, -4, -16));
  EXPECT_THAT(Values("argmin", example_, {0}, {{"flatten", true}}), ElementsAre(5));
}

TEST_P(Reduce, ShapesFollowTheAxisRules) {
  const OpAttribute keep("keep_dim", true);
  EXPECT_EQ(Run("sum", example_, {}).dims().size(), 0);
  EXPECT_EQ(Run("sum", example_, {}, {keep}).dims(), (DDim{1, 1}));
  EXPECT_EQ(Run("max", example_, {0}, {keep}).dims(), (DDim{1, 3}));
  EXPECT_THAT(Values("sum", example_, {1, -1}), ElementsAre(7, -7));
  EXPECT_EQ(Run("argmax", example_, {1}, {true, true}).dims(), (DDim{1, 1}));
  EXPECT_EQ(Run("argmax", example_, {1}, {true}).dims(), (DDim{2, 1}));

  const DenseTensor scalar = HostTensor<float>(make_ddim({}), {5});
  for (const Axes& axes : {Axes{}, Axes{0}, Axes{-1}}) {
    const DenseTensor out = Run("mean", scalar, axes, {keep});
    EXPECT_EQ(out.dims().size(), 0);
    EXPECT_THAT(AsDoubles(out), ElementsAre(5));
  }
  EXPECT_THAT(Values("argmax", scalar, {-1}), ElementsAre(0));
}

TEST_P(Reduce, ReduceAllOverridesTheAxes) {
  for (const char* op :
       {"sum_raw", "mean_raw", "max_raw", "min_raw", "prod", "any_raw", "all_raw"}) {
    EXPECT_TRUE(IsReduction(op, example_, {}, Run(op, example_, {0}, {false, true})));
  }
}

TEST_P(Reduce, SumConvertsEachElementFirst) {
  const auto summed_as = [&](const DenseTensor& x, DataType dtype) {
    return Run("sum", x, {0}, {{"out_dtype", dtype}});
  };
  EXPECT_THAT(AsDoubles(summed_as(HostTensor<float>({2}, {0.6F, 0.6F}), DataType::INT64)),
              ElementsAre(0));
  for (const KernelKey& from : FindOp("sum").keys()) {
    for (const KernelKey& to : FindOp("sum").keys()) {
      if (from.backend() != backend() || to.backend() != backend()) continue;
      const DenseTensor x = InputFor("sum", from.dtype(), {5001, 3}, 1, 1);
      const DenseTensor out = summed_as(x, to.dtype());
      ASSERT_EQ(out.dtype(), to.dtype());
      const DenseTensor converted = RunOp(CPUContext(), "cast", {x}, {to.dtype()});
      EXPECT_TRUE(IsReduction("sum", converted, {0}, out)) << "from " << from.dtype();
    }
  }
}

TEST_P(Reduce, IntegersAreExact) {
  const DenseTensor x = HostTensor<int64_t>({2, 3}, {INT64_MAX, INT64_MAX, INT64_MAX - 1,  //
                                                     INT64_MIN, INT64_MIN, INT64_MIN + 1});
  const auto run = [&](const char* op) { return Download<int64_t>(CPUContext(), Run(op, x, {1})); };
  EXPECT_THAT(run("mean"), ElementsAre(INT64_MAX - 1, INT64_MIN + 1));
  EXPECT_THAT(run("sum"), ElementsAre(INT64_MAX - 3, INT64_MIN + 1));
  EXPECT_THAT(run("min"), ElementsAre(INT64_MAX - 1, INT64_MIN));
  EXPECT_THAT(run("argmax"), ElementsAre(0, 2));
  EXPECT_THAT(Values("sum", Filled(DataType::INT32, {3}, INT32_MAX), {}),
              ElementsAre(3.0 * INT32_MAX));
}

TEST_P(Reduce, NanPropagatesAndWinsASearchAtItsFirstPlace) {
  for (const DataType dtype : kFloatDataTypes) {
    for (const int length : {1025, 4096, 100001}) {
      for (const int place : {0, length / 2, length - 1}) {
        std::vector<double> values(length, 1);
        values[place] = values[(place + length) / 2] = NAN;
        const DenseTensor x = HostTensor(dtype, {length}, values);
        for (const char* op : {"max", "min", "sum", "mean", "prod"}) {
          EXPECT_THAT(Values(op, x, {0}), ElementsAre(IsNan())) << op;
        }
        EXPECT_THAT(Values("argmax", x, {0}), ElementsAre(place));
        EXPECT_THAT(Values("argmin", x, {0}), ElementsAre(place));
      }
    }
  }
  EXPECT_THAT(Values("all", HostTensor<float>({2}, {NAN, 1}), {}), ElementsAre(1));
}

TEST_P(Reduce, InfinitiesAndTiesGoToTheFirst) {
  for (const DDim& dims : {DDim{3, 5}, DDim{1000, 64}, DDim{100000, 1}}) {
    const DenseTensor lowest = Filled(DataType::FLOAT32, dims, -INFINITY);
    const DenseTensor highest = Filled(DataType::FLOAT16, dims, INFINITY);
    EXPECT_THAT(Values("max", lowest, {0}), Each(-INFINITY));
    EXPECT_THAT(Values("min", highest, {0}), Each(INFINITY));
    EXPECT_THAT(Values("argmax", lowest, {0}), Each(0));
    EXPECT_THAT(Values("argmin", highest, {0}), Each(0));
  }
  EXPECT_THAT(Values("argmax", HostTensor<float>({2}, {-0.0F, 0.0F}), {0}), ElementsAre(0));
}

TEST_P(Reduce, NarrowFloatsAddUpInFloat32) {
  EXPECT_THAT(Values("mean", Filled(DataType::FLOAT16, {4096, 2}, 100), {0}),
              ElementsAre(100, 100));
  EXPECT_THAT(Values("sum", Filled(DataType::BFLOAT16, {4096}, 1), {}), ElementsAre(4096));
}

TEST_P(Reduce, LongFloat32SumsKeepTheirAccuracy) {
  // Added one by one, these would be wrong in the second digit.
  constexpr int64_t kCount = 3 << 23;
  DenseTensor x, out;
  FindOp("full")(ctx(), {}, {IntArray{kCount}, 0.1F}, {&x});
  for (const int64_t columns : {1, 3, 8}) {
    FindOp("sum")(ctx(), {x.Resize({kCount / columns, columns})}, {IntArray{0}}, {&out});
    const double exact = double{0.1F} * static_cast<double>(x.dims()[0]);
    EXPECT_THAT(AsDoubles(ToHost(ctx(), out)), Each(testing::DoubleNear(exact, 1e-6 * exact)));
  }
}

TEST_P(Reduce, AnEmptyAxisGivesTheIdentity) {
  for (const DataType dtype : {DataType::FLOAT32, DataType::FLOAT64}) {
    const DenseTensor x = Filled(dtype, {2, 0, 4}, 0);
    EXPECT_EQ(Run("sum", x, {1}).dims(), (DDim{2, 4}));
    EXPECT_EQ(Run("sum", x, {2}).dims(), (DDim{2, 0}));
    EXPECT_EQ(Run("max", x, {2}).dims(), (DDim{2, 0}));
    for (const Axes& axes : {Axes{1}, Axes{1, 2}, Axes{}}) {
      EXPECT_THAT(Values("sum", x, axes), Each(0));
      EXPECT_THAT(Values("prod", x, axes), Each(1));
      EXPECT_THAT(Values("mean", x, axes), Each(IsNan()));
      EXPECT_THAT(Values("any", x, axes), Each(0));
      EXPECT_THAT(Values("all", x, axes), Each(1));
    }
  }
}

TEST_P(Reduce, RefusesBadArgumentsBeforeWriting) {
  GuardedTensor out(ctx(), {DataType::FLOAT32, {8}});
  const auto call = [&](const char* op, const DenseTensor& x, ArrayView<OpAttribute> attributes) {
    FindOp(op)(ctx(), {ToDevice(ctx(), x)}, attributes, {&out.tensor()});
  };
  const DenseTensor x = Filled(DataType::FLOAT32, {2, 3}, 1);
  const DenseTensor empty = Filled(DataType::FLOAT32, {2, 0}, 1);
  EXPECT_REFUSED(call("sum", x, {IntArray{0, 2}}), "sum: dims must lie in [-2, 2)", "holds 2");
  EXPECT_REFUSED(call("max_raw", x, {IntArray{-3}, false, true}), "max_raw: dims", "holds -3");
  EXPECT_REFUSED(call("argmin", x, {Scalar(2), false, true}), "argmin: axis must lie in");
  EXPECT_REFUSED(call("argmin", x, {Scalar(0.5)}), "axis must be a small whole number");
  EXPECT_REFUSED(call("sum", x, {IntArray{0}, DataType::COMPLEX64}), "sum: out_dtype", "complex64");
  EXPECT_REFUSED(call("argmax", x, {Scalar(0), {"dtype", DataType::INT16}}), "dtype", "int16");
  for (const char* op : {"max", "min", "argmax", "argmin"}) {
    EXPECT_REFUSED(call(op, empty, {AxesAttribute(op, {1})}), "must have elements", "[2, 0]");
  }
  EXPECT_REFUSED(call("mean", Filled(DataType::INT32, {0}, 1), {}), "must have elements");
  EXPECT_TRUE(out.IsUntouched());
}

TEST(ArgMax, Int32IndicesMustHoldTheLength) {
  const DenseTensor x(DenseTensorMeta(DataType::UINT8, {2, INT32_MAX}));
  const auto infer = [&](bool flatten) {
    return FindOp("argmax").InferMeta({x}, {Scalar(1), false, flatten, DataType::INT32});
  };
  EXPECT_EQ(infer(false)[0].dtype, DataType::INT32);
  EXPECT_REFUSED(infer(true), "dtype must be int64 to search 4294967294 elements");
}

TEST_P(Reduce, NarrowIntegersWidenUnlessAskedNotTo) {
  for (const DataType dtype : {DataType::UINT8, DataType::INT8, DataType::INT16}) {
    const DenseTensor sum = Run("sum", Filled(dtype, {300}, 120), {});
    EXPECT_EQ(sum.dtype(), DataType::INT64);
    EXPECT_THAT(AsDoubles(sum), ElementsAre(36000));
  }
  EXPECT_THAT(Values("sum", Filled(DataType::UINT8, {300}, 1), {}, {DataType::UINT8}),
              ElementsAre(44));
}

TEST_P(Reduce, MaxKeepsTheInfinitiesOfE5m2) {
  const auto inf = std::numeric_limits<float8_e5m2>::infinity(), one = float8_e5m2(1);
  EXPECT_THAT(
      Values("max", HostTensor<float8_e5m2>({3, 2}, {one, inf, -inf, -inf, -inf, one}), {1}),
      ElementsAre(INFINITY, -INFINITY, 1));
}

TEST_P(Reduce, TheMeanOfBoolsIsTrueIfAnyIs) {
  EXPECT_THAT(Values("mean", HostTensor(DataType::BOOL, {3, 2}, {1, 0, 0, 0, 1, 1}), {1}),
              ElementsAre(1, 0, 1));
}

TEST_P(Reduce, AMeanIsFiniteWhereItsSumIsNot) {
  for (const auto& [dtype, value] : {std::pair{DataType::FLOAT32, 0x1p127},
                                     {DataType::BFLOAT16, -0x1p127},
                                     {DataType::FLOAT64, 0x1p1023}}) {
    for (const DDim& dims : {DDim{2, 3}, DDim{64, 64}, DDim{65536, 8}, DDim{100000, 8}}) {
      for (const Axes& axes : {Axes{0}, Axes{1}, Axes{}})
        EXPECT_THAT(Values("mean", Filled(dtype, dims, value), axes), Each(value)) << dims;
    }
  }
  EXPECT_THAT(Values("mean", Filled(DataType::FLOAT32, {4096}, 0x1p-149), {}), Each(0x1p-149));
  EXPECT_THAT(Values("mean", Filled(DataType::BFLOAT16, {4096}, 0x1p-133), {}), Each(0x1p-133));
}

}  // namespace
}  // namespace phi::test
