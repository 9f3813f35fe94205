#include <algorithm>
#include <cmath>

#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;
using Conversion = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Conversion);

bool IsInteger(DataType dtype) { return EpsilonOf(dtype) == 0; }

// What `value` should become, short of rounding to a float type.
double Converted(double value, DataType from, DataType to) {
  if (to == DataType::BOOL || !IsInteger(to)) return value;
  const double count = std::ldexp(1, 8 * SizeOf(to));
  const double lowest = to == DataType::UINT8 ? 0 : -count / 2;
  if (IsInteger(from)) return value - count * std::floor((value - lowest) / count);
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), lowest, lowest + count - 1);
}

TEST_P(Conversion, CastsBetweenEveryPairOfDtypes) {
  const Op cast = FindOp("cast");
  std::vector<DataType> dtypes;
  for (const KernelKey& key : cast.keys()) {
    if (key.backend() == backend()) dtypes.push_back(key.dtype());
  }
  ASSERT_EQ(dtypes.size(), 12);
  for (const DataType from : dtypes) {
    const double most = from == DataType::INT8 || from == DataType::UINT8 ? 127 : 30000;
    std::vector<double> values = {0, 0.4, 1, 2.5, 127};
    for (const double value : AsDoubles(RandomTensor(DataType::FLOAT64, {500}, 1, -1, 1))) {
      values.push_back(most * std::pow(from == DataType::UINT8 ? std::abs(value) : value, 5));
    }
    if (!IsInteger(from)) values.insert(values.begin(), {NAN, -INFINITY, -0.9, 1e-7, 3e9, -3e9});
    const DenseTensor x = HostTensor(from, {static_cast<int64_t>(values.size())}, values);
    for (const DataType to : dtypes) {
      std::vector<double> expected = AsDoubles(x);
      for (double& value : expected) {
        value = to == DataType::BOOL ? value != 0 : Converted(value, from, to);
      }
      const DenseTensor out = RunOp(ctx(), "cast", {x}, {to});
      EXPECT_EQ(out.dtype(), to);
      if (from == to) {
        EXPECT_EQ(BytesOf(out), BytesOf(x));
      } else {
        EXPECT_TRUE(RoundsFrom(out, expected)) << "from " << from;
      }
    }
  }
}

TEST_P(Conversion, TheWidestIntegersSaturateOrStayExact) {
  for (const DataType from : {DataType::FLOAT32, DataType::FLOAT64}) {
    const DenseTensor x = HostTensor(from, {3}, {0x1p63, INFINITY, -1e30});
    EXPECT_THAT(Download<int64_t>(CPUContext(), RunOp(ctx(), "cast", {x}, {DataType::INT64})),
                ElementsAre(INT64_MAX, INT64_MAX, INT64_MIN));
  }
  const DenseTensor large = RunOp(ctx(), "full", {}, {IntArray{1}, INT64_MAX - 2, DataType::INT64});
  EXPECT_EQ(*large.data<int64_t>(), INT64_MAX - 2);
  EXPECT_EQ(*RunOp(ctx(), "cast", {large}, {DataType::INT16}).data<int16_t>(), -3);
  // Just past a tie, by less than a double can hold.
  const int64_t odd = (int64_t{1} << 62) + (int64_t{1} << 54) + 1;
  EXPECT_THAT(AsDoubles(RunOp(ctx(), "cast", {HostTensor<int64_t>({2}, {odd, -odd})},
                              {DataType::BFLOAT16})),
              ElementsAre(0x1p62 + 0x1p55, -0x1p62 - 0x1p55));
}

TEST_P(Conversion, CastTakesItsInputAsItsOutput) {
  DenseTensor x = ToDevice(ctx(), HostTensor<float>({3}, {1.5, -2.5, 3}));
  for (const DataType to :
       {DataType::FLOAT32, DataType::INT32, DataType::FLOAT64, DataType::INT8}) {
    FindOp("cast")(ctx(), {x}, {to}, {&x});
    EXPECT_EQ(x.dtype(), to);
  }
  EXPECT_THAT(Download<int8_t>(ctx(), x), ElementsAre(1, -2, 3));

  GuardedTensor borrowed(ctx(), {DataType::FLOAT16, {3}});
  EXPECT_REFUSED(
      FindOp("cast")(ctx(), {borrowed.tensor()}, {DataType::FLOAT32}, {&borrowed.tensor()}),
      "cast: out must be float32");
  EXPECT_REFUSED(FindOp("cast")(ctx(), {x}, {DataType::COMPLEX64}, {&x}), "out_dtype must be");
  EXPECT_EQ(x.dtype(), DataType::INT8);
}

TEST_P(Conversion, FullMakesScalarsAndRefusesWhatDoesNotFit) {
  const auto full = [&](const Scalar& value, DataType dtype) {
    return RunOp(ctx(), "full", {}, {IntArray(), value, dtype});
  };
  EXPECT_EQ(full(1, DataType::BOOL).dims().size(), 0);
  EXPECT_THAT(AsDoubles(full(-128.9, DataType::INT8)), ElementsAre(-128));
  EXPECT_THAT(AsDoubles(full(-INFINITY, DataType::FLOAT16)), ElementsAre(-INFINITY));
  EXPECT_REFUSED(full(128, DataType::INT8), "full: val must fit in int8, but is 128");
  EXPECT_REFUSED(full(-1, DataType::UINT8), "must fit in uint8");
  EXPECT_REFUSED(full(NAN, DataType::INT32), "must fit in int32");
  EXPECT_REFUSED(full(0x1p63, DataType::INT64), "must fit in int64");
}

}  // namespace
}  // namespace phi::test
