// Rows whose squares, or whose sum, float32 cannot hold.
#include <cmath>

#include "tests/kernels/norm/norms.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using Range = Norms;
PHI_RUN_ON_EACH_BACKEND_WITH(Range, testing::Values(DataType::FLOAT32, DataType::BFLOAT16));

TEST_P(Range, EveryNormTakesHugeAndTinyValues) {
  const DenseTensor ones = Filled({64}, {1}), zeros = Filled({64}, {0});
  const Doubles expected = AsDoubles(Filled({64}, {1, -1}));
  for (const double size : {1e19, 1e30, 3e38, 1e-25, 1e-40}) {
    SCOPED_TRACE(size);
    const float epsilon = size > 1 ? kEpsilon : 0;
    const DenseTensor x = Filled({1, 64}, {size, -size}), nothing = Filled({1, 64}, {0});
    const auto is_right = [&](const DenseTensor& out) { return RoundsFrom(out, expected, {3e-7}); };
    EXPECT_TRUE(is_right(RunNorm(ctx(), "layer_norm", {x, ones, zeros}, {epsilon})[0]));
    EXPECT_TRUE(
        is_right(RunNorm(ctx(), "skip_layernorm", {nothing, x, ones, zeros}, {epsilon})[0]));
    EXPECT_TRUE(
        is_right(RunNorm(ctx(), "fused_layer_norm", {nothing, zeros, x, ones}, {epsilon})[0]));
    EXPECT_TRUE(is_right(RunNorm(ctx(), "rms_norm", {x, kAbsent, nothing, ones}, {epsilon, 1})[0]));
    EXPECT_TRUE(is_right(RunOp(ctx(), "fused_embedding_eltwise_layernorm",
                               {HostTensor<int>({1, 1}, {0}), x, zeros, ones}, {epsilon})));
    EXPECT_TRUE(RoundsFrom(
        RunNorm(ctx(), "rms_norm_dynamic_quant", {x, kAbsent, ones}, {epsilon, DataType::INT8})[0],
        AsDoubles(Filled({64}, {127, -127}))));
  }
}

// Each way of holding a row, with ordinary rows in the same warp or block.
TEST_P(Range, AHugeRowIsRightAndChangesNoBitOfItsNeighbours) {
  for (const int64_t width : {3, 40, 256, 384, 768, 1001, 4096, 20001, 100000, 200000, 300001}) {
    SCOPED_TRACE(width);
    const DenseTensor plain = Random({3, width}), weight = Random({width}), shift = Random({width});
    Doubles values = AsDoubles(plain);
    for (int64_t i = width; i < 2 * width; ++i) values[i] *= 0x1p125;
    const DenseTensor x = HostTensor(dtype(), plain.dims(), values);
    for (const bool is_rms : {false, true}) {
      const auto run = [&](const DenseTensor& rows) {
        return is_rms ? RunNorm(ctx(), "rms_norm", {rows, kAbsent, kAbsent, weight}, {kEpsilon, 1})
                      : RunNorm(ctx(), "layer_norm", {rows, weight, shift}, {kEpsilon});
      };
      const DenseTensor out = run(x)[0], expected = run(plain)[0];
      EXPECT_TRUE(NormReference(values, width, is_rms, ValuesOf(weight),
                                is_rms ? Doubles() : ValuesOf(shift), kEpsilon, dtype())
                      .IsOut(out));
      for (const int row : {0, 2})
        EXPECT_TRUE(BytesOf(out.Slice(row, row + 1)) == BytesOf(expected.Slice(row, row + 1)));
    }
  }
}

TEST_P(Range, StatisticsAreThoseOfTheRowItself) {
  const DenseTensor x = Filled({1, 64}, {0x3p62, -0x1p62});
  const Tensors layer = RunNorm(ctx(), "layer_norm", {x}, {});
  EXPECT_TRUE(RoundsFrom(layer[1], {0x1p62}));
  EXPECT_TRUE(RoundsFrom(layer[2], {0x1p126}));
  EXPECT_TRUE(RoundsFrom(
      RunNorm(ctx(), "rms_norm", {x, kAbsent, kAbsent, Filled({64}, {1})}, {kEpsilon, 1})[2],
      {0x1p-62 / std::sqrt(5)}, {0x1p-84}));
}

TEST_P(Range, EqualHugeValuesGiveZeros) {
  for (const double value : {1e30, 3e38}) {
    EXPECT_THAT(AsDoubles(RunNorm(ctx(), "layer_norm", {Filled({1, 1001}, {value})}, {})[0]),
                testing::Each(0));
  }
}

using Float64Range = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Float64Range);

TEST_P(Float64Range, LayerNormTakesHugeAndTinyValues) {
  for (const double size : {1e160, 1.7e308, 1e-170}) {
    const DenseTensor x = HostTensor<double>({1, 4}, {size, -size, size, -size});
    EXPECT_TRUE(RoundsFrom(RunNorm(ctx(), "layer_norm", {x}, {0.0F})[0], {1, -1, 1, -1}, {1e-15}));
  }
}

}  // namespace
}  // namespace phi::test
