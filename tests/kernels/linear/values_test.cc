#include <cmath>

#include "phi/kernels/linear_kernel.h"
#include "tests/kernels/linear/reference.h"
#include "tests/support/backends.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

constexpr DataType kFloat = DataType::FLOAT32;
constexpr const char* kActivations[] = {"",     "none",      "relu",   "silu",
                                        "gelu", "gelu_tanh", "swiglu", "geglu_tanh"};

class LinearValues : public OnEachBackendAndDtype {
 protected:
  testing::AssertionResult IsRight(const LinearInputs& in) const {
    return IsLinearOf(in.ResultOn(ctx()), in) << " with \"" << in.activation << '"';
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(LinearValues,
                             testing::Values(kFloat, DataType::FLOAT16, DataType::BFLOAT16));

TEST_P(LinearValues, AWorkedExampleThroughTheKernelsOwnSignature) {
  const LinearInputs in = LinearInputs{HostTensor(dtype(), {2, 3}, {1, 2, 3, -1, 0, 2}),
                                       HostTensor(dtype(), {2, 3}, {1, 0, -1, 2, 1, 0}),
                                       HostTensor(dtype(), {2}, {2.5, -1}),
                                       HostTensor(dtype(), {2, 2}, {10, 20, 30, 40})}
                              .On(ctx());
  DenseTensor out;
  WithContext([&](const auto& context) {
    const auto run = [&](auto zero) {
      LinearKernel<decltype(zero)>(context, in.x, in.weight, in.bias, in.residual, "relu", -2,
                                   DataType::UNDEFINED, &out);
    };
    if (dtype() == kFloat) return run(float{});
    dtype() == DataType::FLOAT16 ? run(float16{}) : run(bfloat16{});
  });
  EXPECT_THAT(AsDoubles(ToHost(ctx(), out)), testing::ElementsAre(9, 14, 30, 40));
}

TEST_P(LinearValues, TheDefaultIsThePlainProduct) {
  const LinearInputs in = RandomLinearInputs(dtype(), {5, 24, 40});
  EXPECT_TRUE(IsLinearOf(RunOp(ctx(), "linear", {in.x, in.weight}), {in.x, in.weight}));
}

TEST_P(LinearValues, TheGatesAreTheFirstHalfOfTheWeightsAndOfTheBias) {
  // The gates are 1 and -1, and the ups 3 and 5.
  LinearInputs in{HostTensor(dtype(), {1, 1}, {2}), HostTensor(dtype(), {4, 1}, {1, -1, 0.5, 4}),
                  HostTensor(dtype(), {4}, {-1, 1, 2, -3}), none, "swiglu"};
  EXPECT_TRUE(RoundsFrom(in.ResultOn(ctx()), {3 * 0.7310586, 5 * -0.2689414}, {3e-6}));
  in.activation = "geglu_tanh";
  EXPECT_TRUE(RoundsFrom(in.ResultOn(ctx()), {3 * 0.8411920, 5 * -0.1588080}, {3e-6}));
}

TEST_P(LinearValues, EveryCombinationOfOptions) {
  const std::vector<DataType> dtypes =
      dtype() == kFloat ? std::vector{kFloat} : std::vector{dtype(), kFloat};
  const auto choices = [&](const DDim& dims, uint32_t seed) {
    std::vector<optional<DenseTensor>> tensors(1);
    for (const DataType each : dtypes) tensors.emplace_back(RandomTensor(each, dims, seed, -1, 1));
    return tensors;
  };
  for (const char* activation : kActivations) {
    LinearInputs in = RandomLinearInputs(dtype(), {3, 24, 40}, activation);
    for (const auto& bias : choices({in.weight.dims()[0]}, 5)) {
      for (const auto& residual : choices({3, 24}, 6)) {
        for (const DataType out_dtype : dtypes) {
          for (const float alpha : {1.0F, -0.3F})
            ASSERT_TRUE(IsRight({in.x, in.weight, bias, residual, activation, alpha, out_dtype}));
        }
      }
    }
  }
}

// A float32 result shows an approximation that only a 16-bit one would hide.
TEST_P(LinearValues, ActivationsHoldFromFarBelowZeroToFarAbove) {
  std::vector<double> values = {-30000, -1000, -100, -88, -20, 20, 88, 100, 1000, 30000};
  for (int i = -160; i <= 160; ++i) values.push_back(i / 16.0);
  const DenseTensor x = HostTensor(dtype(), {static_cast<int64_t>(values.size()), 1}, values);
  for (const char* activation : kActivations) {
    EXPECT_TRUE(
        IsRight({x, HostTensor(dtype(), {2, 1}, {1, -0.5}), none, none, activation, 1, kFloat}));
  }
}

TEST_P(LinearValues, AnyNumberOfOutputsAndAnyDepth) {
  for (const char* activation : {"", "swiglu"}) {
    for (const int64_t outputs : {1, 7, 8, 17, 40}) {
      for (const int64_t depth : {1, 3, 8, 16, 17, 63, 64, 72, 257}) {
        for (const int64_t tokens : {1, 10})
          ASSERT_TRUE(IsRight(RandomLinearInputs(dtype(), {tokens, outputs, depth}, activation)));
      }
    }
  }
}

TEST_P(LinearValues, WithNoDepthEverySumIsZero) {
  for (const char* activation : {"", "gelu", "swiglu"}) {
    LinearInputs in = RandomLinearInputs(dtype(), {20, 24, 0}, activation);
    EXPECT_TRUE(IsRight(in));
    in.bias = none;
    EXPECT_EQ(AsDoubles(in.ResultOn(ctx())), AsDoubles(*in.residual));
  }
}

TEST_P(LinearValues, NoTokensOrNoOutputsGiveAnEmptyResult) {
  for (const char* activation : {"", "swiglu"}) {
    EXPECT_EQ(RandomLinearInputs(dtype(), {0, 8, 16}, activation).ResultOn(ctx()).dims(),
              DDim({0, 8}));
    EXPECT_EQ(RandomLinearInputs(dtype(), {3, 0, 16}, activation).ResultOn(ctx()).dims(),
              DDim({3, 0}));
  }
}

TEST_P(LinearValues, KeepsTheLeadingAxesOfX) {
  for (DDim dims : {DDim{16}, DDim{2, 3, 16}, DDim{2, 1, 3, 16}}) {
    LinearInputs in = RandomLinearInputs(dtype(), {product(dims) / 16, 8, 16}, "swiglu");
    in.x = Reshaped(in.x, dims);
    dims[dims.size() - 1] = 8;
    in.residual = Reshaped(*in.residual, dims);
    EXPECT_TRUE(IsRight(in));
  }
}

TEST_P(LinearValues, RowsOnSeveralAxesMayBeOneStrideApart) {
  const LinearInputs host = RandomLinearInputs(dtype(), {6, 8, 16});
  const auto spaced = [&](const DenseTensor& rows) {
    const int64_t width = rows.dims()[1], stride = width + 8;
    DenseTensor view = ViewInto(NanTensor(ctx(), dtype(), {6 * stride}), 0, {2, 3, width},
                                {3 * stride, stride, 1});
    WriteView(ctx(), rows, view);
    return view;
  };
  LinearInputs in = host.On(ctx());
  in.x = spaced(host.x);
  in.residual = spaced(*host.residual);
  DenseTensor out = spaced(*host.residual);
  const DDim strides = out.strides();
  in.Run(ctx(), &out);
  EXPECT_EQ(out.strides(), strides);
  EXPECT_TRUE(IsLinearOf(Reshaped(ReadView(ctx(), out), {6, 8}), host));
}

TEST_P(LinearValues, RowsThatAreReadMayRepeatOrOverlap) {
  const LinearInputs pool = RandomLinearInputs(dtype(), {10, 24, 16}).On(ctx());
  for (const int64_t stride : {0, 1, 8}) {
    const auto view = [&](const DenseTensor& block) {
      return ViewInto(block, 0, block.dims(), {stride, 1});
    };
    const LinearInputs in{view(pool.x), view(pool.weight), none, view(*pool.residual)};
    DenseTensor out;
    in.Run(ctx(), &out);
    EXPECT_TRUE(IsLinearOf(ToHost(ctx(), out), {ReadView(ctx(), in.x), ReadView(ctx(), in.weight),
                                                none, ReadView(ctx(), *in.residual)}))
        << " with a stride of " << stride;
  }
}

// The reference has NaN in just that token's row, and in just that weight's column.
TEST_P(LinearValues, ANanSpoilsOnlyItsOwnTokenOrOutput) {
  const auto with_nan = [](const DenseTensor& rows, int64_t row) {
    std::vector<double> values = AsDoubles(rows);
    values[row * rows.dims()[1]] = NAN;
    return HostTensor(rows.dtype(), rows.dims(), values);
  };
  for (const char* activation : kActivations) {
    for (const int64_t depth : {21, 24}) {
      LinearInputs in = RandomLinearInputs(dtype(), {11, 24, depth}, activation);
      in.x = with_nan(in.x, 4);
      in.weight = with_nan(in.weight, 9);
      EXPECT_TRUE(IsRight(in));
    }
  }
}

}  // namespace
}  // namespace phi::test
