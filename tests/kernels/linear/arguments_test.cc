#include "tests/kernels/linear/inputs.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

constexpr DataType kHalf = DataType::FLOAT16, kBrain = DataType::BFLOAT16,
                   kFloat = DataType::FLOAT32;

class LinearArguments : public OnEachBackend {
 protected:
  // x is [2, 3, 16], weight [8, 16], and out [2, 3, 8].
  LinearInputs Good() const {
    return {Tensor({2, 3, 16}), Tensor({8, 16}), Tensor({8}), Tensor({2, 3, 8})};
  }
  DenseTensor Tensor(const DDim& dims, DataType dtype = kHalf) const {
    return ToDevice(ctx(), RandomTensor(dtype, dims, 1));
  }
  DenseTensor View(const DDim& dims, const DDim& strides) const {
    return ViewInto(Tensor({1024}), 0, dims, strides);
  }

  template <typename Member, typename Value>
  LinearInputs With(Member member, const Value& value) const {
    LinearInputs in = Good();
    in.*member = value;
    return in;
  }

  template <typename... Pieces>
  void ExpectRefused(const LinearInputs& in, const Pieces&... pieces) const {
    GuardedTensor out(ctx(), {kHalf, {1024}});
    EXPECT_REFUSED(in.Run(ctx(), &out.tensor()), "linear", pieces...);
    EXPECT_TRUE(out.IsUntouched());
  }
};
PHI_RUN_ON_EACH_BACKEND(LinearArguments);

TEST_P(LinearArguments, RefusesOtherDtypes) {
  for (const DataType dtype : {DataType::FLOAT64, DataType::INT32})
    ExpectRefused({Tensor({3, 16}, dtype), Tensor({8, 16}, dtype)}, Sprintf("%s", dtype));
  for (const DataType dtype : {kBrain, kFloat})
    ExpectRefused(With(&LinearInputs::weight, Tensor({8, 16}, dtype)), "weight must be float16");
  for (const DataType dtype : {kBrain, DataType::FLOAT64}) {
    ExpectRefused(With(&LinearInputs::bias, Tensor({8}, dtype)), "bias must be float16 or float32");
    ExpectRefused(With(&LinearInputs::residual, Tensor({2, 3, 8}, dtype)),
                  "residual must be float16 or float32");
    ExpectRefused(With(&LinearInputs::out_dtype, dtype), "out_dtype must be float16 or float32");
  }
  ExpectRefused(With(&LinearInputs::out_dtype, kFloat), "out must be float32");
}

TEST_P(LinearArguments, WithFloat32InputsRefusesAnythingNarrower) {
  const DenseTensor x = Tensor({3, 16}, kFloat), weight = Tensor({8, 16}, kFloat);
  ExpectRefused({x, weight, Tensor({8})}, "bias must be float32, but");
  ExpectRefused({x, weight, none, Tensor({3, 8})}, "residual must be float32, but");
  ExpectRefused({x, weight, none, none, "", 1, kHalf}, "out_dtype must be float32, but");
}

TEST_P(LinearArguments, RefusesShapesThatDoNotFit) {
  for (const DDim& dims : {DDim{16}, DDim{1, 8, 16}})
    ExpectRefused(With(&LinearInputs::weight, Tensor(dims)), "weight must have rank 2");
  ExpectRefused(With(&LinearInputs::weight, Tensor({16, 8})), "x's last axis", "[16, 8]");
  ExpectRefused(With(&LinearInputs::x, Tensor(make_ddim(std::vector<int64_t>()))), "x's last axis");
  for (const DDim& dims : {DDim{1}, DDim{16}, DDim{1, 8}})
    ExpectRefused(With(&LinearInputs::bias, Tensor(dims)), "bias must have shape [8]");
  for (const DDim& dims : {DDim{8}, DDim{6, 8}, DDim{2, 1, 8}, DDim{2, 3, 16}}) {
    ExpectRefused(With(&LinearInputs::residual, Tensor(dims)),
                  "residual must have out's shape [2, 3, 8]");
  }
}

TEST_P(LinearArguments, AGatedActivationNeedsTwoRowsAndTwoBiasesForEachOutput) {
  const DenseTensor x = Tensor({3, 16}), weight = Tensor({8, 16});
  for (const char* activation : {"swiglu", "geglu_tanh"}) {
    ExpectRefused({x, Tensor({7, 16}), none, none, activation}, "even number of rows", activation);
    ExpectRefused({x, weight, Tensor({4}), none, activation}, "bias must have shape [8]");
    ExpectRefused({x, weight, none, Tensor({3, 8}), activation}, "out's shape [3, 4]");
  }
}

TEST_P(LinearArguments, RefusesAnUnknownActivation) {
  for (const char* name : {"geglu", "ReLU", "relu "})
    ExpectRefused(With(&LinearInputs::activation, name), "activation must be", name);
}

TEST_P(LinearArguments, RefusesRowsThatAreNotContiguous) {
  ExpectRefused(With(&LinearInputs::x, View({2, 3, 16}, {96, 32, 2})), "x must be contiguous");
  ExpectRefused(With(&LinearInputs::weight, View({8, 16}, {1, 8})), "weight must be contiguous");
  ExpectRefused(With(&LinearInputs::bias, View({8}, {2})), "bias must be contiguous");
  ExpectRefused(With(&LinearInputs::residual, View({2, 3, 8}, {48, 16, 2})),
                "residual must be contiguous");
  DenseTensor out = View({2, 3, 8}, {48, 16, 2});
  EXPECT_REFUSED(Good().Run(ctx(), &out), "linear: out must be contiguous");
}

TEST_P(LinearArguments, RefusesRowsThatNeedTwoStrides) {
  ExpectRefused(With(&LinearInputs::x, View({2, 3, 16}, {64, 16, 1})), "x must", "evenly spaced");
  DenseTensor uneven = View({2, 3, 8}, {32, 8, 1});
  ExpectRefused(With(&LinearInputs::residual, uneven), "residual must", "evenly spaced");
  EXPECT_REFUSED(Good().Run(ctx(), &uneven), "linear: out must", "evenly spaced");
}

TEST_P(LinearArguments, OutMayOverlapNothingButTheVerySameResidual) {
  const DenseTensor block = Tensor({1024});
  const auto square = [&](int64_t first, int64_t stride) {
    return ViewInto(block, first, {8, 8}, {stride, 1});
  };
  const auto expect_refused = [&](const LinearInputs& in, DenseTensor out) {
    const std::string before = BytesOf(ToHost(ctx(), block));
    EXPECT_REFUSED(in.Run(ctx(), &out), "linear", "overlap");
    EXPECT_TRUE(BytesOf(ToHost(ctx(), block)) == before);
  };
  const DenseTensor other = Tensor({8, 8});
  expect_refused({square(0, 8), other}, square(0, 8));
  expect_refused({other, square(0, 8)}, square(0, 8));
  expect_refused({other, other, block.Slice(0, 8)}, square(0, 8));
  expect_refused({other, other, none, square(0, 8)}, square(8, 8));
  expect_refused({other, other, none, square(0, 8)}, square(0, 16));
  expect_refused({other, other}, square(0, 4));
  expect_refused({other, other, none, square(0, 8), "", 1, kFloat},
                 DenseTensor::Borrow(square(0, 8).data(), ctx().GetPlace(), {kFloat, {8, 8}}));
}

TEST(LinearShapeFunction, RefusesExtentsThatTheKernelsCannotCount) {
  constexpr int64_t kMost = 1 << 30;
  const auto shape_of = [](const DDim& x, const DDim& weight) {
    return FindOp("linear")
        .InferMeta({DenseTensor(DenseTensorMeta(kHalf, x)),
                    DenseTensor(DenseTensorMeta(kHalf, weight))})[0]
        .dims;
  };
  EXPECT_EQ(shape_of({kMost, kMost}, {kMost, kMost}), DDim({kMost, kMost}));
  EXPECT_REFUSED(shape_of({2, kMost / 2 + 1, 8}, {8, 8}), "at most 2^30");
  EXPECT_REFUSED(shape_of({1, 8}, {kMost + 1, 8}), "at most 2^30");
  EXPECT_REFUSED(shape_of({1, kMost + 1}, {8, kMost + 1}), "at most 2^30");
}

}  // namespace
}  // namespace phi::test
