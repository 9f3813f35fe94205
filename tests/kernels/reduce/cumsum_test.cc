#include <random>

#include "tests/support/backends.h"
#include "tests/support/integers.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Cumsum = OnEachBackendAndDtype;
PHI_RUN_ON_EACH_BACKEND_WITH(Cumsum, testing::Values(DataType::INT32, DataType::INT64));

// By a thread and by a warp, in one segment and in several levels of them.
TEST_P(Cumsum, WrapsAroundAlongAnyAxisInEitherDirection) {
  std::mt19937_64 random(1);
  for (const DDim& dims :
       {DDim{5}, DDim{1024}, DDim{1025}, DDim{5120}, DDim{5121}, DDim{65536}, DDim{2, 6000},
        DDim{1100000}, DDim{3, 2500, 2}, DDim{2, 1500, 33}, DDim{2100, 40}, DDim{4, 0, 3}}) {
    Integers values(product(dims));
    for (int64_t& value : values) value = static_cast<int64_t>(random());
    const DenseTensor x = IntegerTensor(dtype(), dims, values);
    for (int axis = 0; axis < dims.size(); ++axis) {
      for (const int mode : {0, 1, 2, 3}) {
        const bool exclusive = mode % 2 == 1, reverse = mode >= 2;
        const DenseTensor out =
            RunOp(ctx(), "cumsum", {x}, {Scalar(axis - dims.size()), false, exclusive, reverse});
        EXPECT_TRUE(AsIntegers(out) == RunningSums(values, dtype(), dims, axis, exclusive, reverse))
            << dims << axis << mode;
      }
    }
  }
}

TEST_P(Cumsum, FlattensInPlaceAndTakesAScalar) {
  const Integers values = AsIntegers(RandomTensor(dtype(), {6000}, 1, -1, 100));
  DenseTensor x = ToDevice(ctx(), IntegerTensor(dtype(), {2, 3000}, values));
  FindOp("cumsum")(ctx(), {x}, {{"flatten", true}}, {&x});
  EXPECT_EQ(x.dims(), DDim{6000});
  EXPECT_TRUE(AsIntegers(ToHost(ctx(), x)) ==
              RunningSums(values, dtype(), {6000}, 0, false, false));

  const DenseTensor out = RunOp(ctx(), "cumsum", {IntegerTensor(dtype(), make_ddim({}), {7})});
  EXPECT_EQ(out.dims().size(), 0);
  EXPECT_THAT(AsIntegers(out), testing::ElementsAre(7));
}

}  // namespace
}  // namespace phi::test
