#include <cmath>

#include "tests/kernels/norm/norms.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using Values = Norms;
PHI_RUN_ON_EACH_NORM_TYPE(Values);

TEST_P(Values, FollowAWorkedExample) {
  const Tensors in = {Filled({1, 4}, {1, 2, 3, 4}), Filled({4}, {0.5, 0, 0, -0.5}),
                      Filled({1, 4}, {1, 0, 2, 9}), Filled({4}, {1, 1, 2, 2}),
                      Filled({4}, {0, 0.5, 0, 0})};
  const Tensors out = RunNorm(ctx(), "fused_layer_norm", in, {kEpsilon, 0.5F});
  EXPECT_TRUE(RoundsFrom(out[0], {-0.816496, -0.316496, 0, 3.265984}, {1e-6}));
  EXPECT_THAT(AsDoubles(out[1]), ElementsAre(2, 2, 4, 8));
  const Tensors quantized =
      RunNorm(ctx(), "fused_layer_norm", in, {kEpsilon, 0.5F, 1, 0.5F, 0, 127.F, -127.F});
  EXPECT_THAT(AsDoubles(quantized[0]), ElementsAre(-52, -20, 0, 127));
  EXPECT_THAT(AsDoubles(quantized[2]), ElementsAre(4));
  EXPECT_THAT(AsDoubles(quantized[3]), ElementsAre(6));

  const Tensors rms = RunNorm(ctx(), "rms_norm", {out[1], kAbsent, kAbsent, in[3]}, {kEpsilon, 1});
  EXPECT_TRUE(RoundsFrom(rms[0], {0.426401, 0.426401, 1.705605, 3.411211}, {1e-6}));
  EXPECT_FALSE(rms[1].IsInitialized());
  EXPECT_EQ(&FindOp("fused_rms_norm_quant").schema(), &FindOp("rms_norm").schema());
  EXPECT_TRUE(RoundsFrom(rms[2], {0.213201}, {1e-6}));
}

TEST_P(Values, EachOptionalInputCountsOnItsOwn) {
  const DDim dims = {3, 2, 40};
  const Tensors all = {Random(dims), Random({80}), Random(dims), Random({2, 40}),
                       Random({80}, DataType::FLOAT32)};
  for (int present = 0; present < 16; ++present) {
    Tensors in = all;
    for (int i = 0; i < 4; ++i) in[1 + i] = (present >> i & 1) != 0 ? all[1 + i] : kAbsent;
    const Tensors out = RunNorm(ctx(), "fused_layer_norm", in, {kEpsilon});
    if (present == 2 || present == 3) {
      EXPECT_TRUE(IsRoundedSum(out[0], {in[0], in[1], in[2]}));
      EXPECT_FALSE(out[1].IsInitialized() || out[2].IsInitialized() || out[3].IsInitialized());
      continue;
    }
    const DenseTensor sum =
        in[2].IsInitialized() ? out[1] : HostTensor(dtype(), dims, SumOf({in[0], in[1]}));
    EXPECT_TRUE(IsRoundedSum(sum, {in[0], in[1], in[2]})) << present;
    EXPECT_TRUE(NormReference(AsDoubles(sum), 80, false, ValuesOf(in[3]), ValuesOf(in[4]), kEpsilon,
                              dtype())
                    .IsOut(out[0]))
        << present;
    EXPECT_EQ(out[2].dims(), DDim({3}));
  }
}

TEST_P(Values, SurviveLargeValuesAndALargeMean) {
  EXPECT_TRUE(RoundsFrom(RunNorm(ctx(), "layer_norm", {Filled({1, 1024}, {30000, -30000})}, {})[0],
                         AsDoubles(Filled({1024}, {1, -1})), {3e-7}));
  // The sum is past float16's range, and skip_layernorm never rounds it.
  const DenseTensor large = Filled({1, 64}, {60000, -60000});
  EXPECT_TRUE(
      RoundsFrom(RunNorm(ctx(), "skip_layernorm",
                         {large, large, Filled({64}, {1}), Filled({64}, {0})}, {kEpsilon})[0],
                 AsDoubles(Filled({64}, {1, -1})), {3e-7}));
  EXPECT_THAT(AsDoubles(RunNorm(ctx(), "layer_norm", {Filled({1, 1001}, {3})}, {1e-12F})[0]),
              Each(0));
  if (dtype() != DataType::FLOAT32) return;
  EXPECT_TRUE(
      RoundsFrom(RunNorm(ctx(), "layer_norm", {Filled({1, 1024}, {10000.5, 9999.5})}, {})[0],
                 AsDoubles(Filled({1024}, {0.99998, -0.99998})), {3e-7}));
}

TEST_P(Values, QuantisationRoundsAsAskedAndSaturates) {
  // A row of zeros leaves norm_bias, and the factor is exactly 127 / 128 or 448 / 128.
  const DenseTensor shift = HostTensor<float>({5}, {64, -64, 192, 1000, -1000});
  const auto quantize = [&](float scale, int round_type, float max, float min) {
    return AsDoubles(RunNorm(ctx(), "fused_layer_norm",
                             {Filled({1, 5}, {0}), kAbsent, kAbsent, kAbsent, shift},
                             {kEpsilon, 1.F, 1, scale, round_type, max, min})[0]);
  };
  EXPECT_THAT(quantize(1.F / 128, 0, 127, -128), ElementsAre(64, -64, 127, 127, -128));
  EXPECT_THAT(quantize(3.F / 128, 0, 127, -100), ElementsAre(127, -100, 127, 127, -100));
  EXPECT_THAT(quantize(1.F / 128, 0, 448, -448), ElementsAre(224, -224, 448, 448, -448));
  // With this scale the factor is exactly 2.5 / 64.
  const float to_tie = 2.5F / 64 / 127;
  ASSERT_EQ(127 * to_tie, 2.5F / 64);
  EXPECT_THAT(quantize(to_tie, 0, 127, -127), ElementsAre(2, -2, 8, 39, -39));
  EXPECT_THAT(quantize(to_tie, 1, 127, -127), ElementsAre(3, -3, 8, 39, -39));
}

TEST_P(Values, AZeroRowGetsAFiniteScaleAndANanSpoilsOnlyItsRow) {
  const DenseTensor x = HostTensor(dtype(), {3, 2}, {0, 0, NAN, 1, 4, -4});
  for (const auto& [type, bound] :
       {std::pair(DataType::INT8, 127), std::pair(DataType::FLOAT8_E4M3FN, 448)}) {
    const Tensors out =
        RunNorm(ctx(), "rms_norm_dynamic_quant", {x, kAbsent, Filled({2}, {1})}, {kEpsilon, type});
    const double spoiled = type == DataType::INT8 ? 0 : NAN;
    EXPECT_TRUE(RoundsFrom(out[0], {0, 0, spoiled, spoiled, 1.0 * bound, -1.0 * bound}));
    EXPECT_TRUE(RoundsFrom(out[1], {1e-10 / bound, NAN, 1.0 / bound}, {1e-19, 0, 1e-8}));
    EXPECT_EQ(out[1].dims(), DDim({3, 1}));
  }
}

TEST_P(Values, RowsOfNoElementsHaveZeroStatistics) {
  const Tensors out =
      RunNorm(ctx(), "rms_norm", {Random({2, 0}), kAbsent, kAbsent, Random({0})}, {kEpsilon, 1});
  EXPECT_EQ(out[0].dims(), DDim({2, 0}));
  EXPECT_THAT(AsDoubles(out[2]), ElementsAre(0, 0));
  EXPECT_THAT(AsDoubles(RunNorm(ctx(), "layer_norm", {Random({2, 0})}, {})[2]), ElementsAre(0, 0));
  const DenseTensor countless(DenseTensorMeta(dtype(), {int64_t{1} << 50, 0}));
  DenseTensor alone;
  FindOp("layer_norm")(ctx(), {countless}, {}, {&alone});
  EXPECT_EQ(alone.dims(), countless.dims());
}

// Heads sliced out of a packed tensor, whose other elements are NaN.
TEST_P(Values, TwoStridesAreReadAndKeptWithTheGapsUntouched) {
  for (const DDim& strides : {DDim{768, 64, 1}, DDim{701, 67, 1}, DDim{64, 128, 1}}) {
    const DenseTensor x = Random({2, 4, 64}), weight = Random({64});
    const auto spread = [&](const DenseTensor& dense) {
      const Doubles values = AsDoubles(dense);
      Doubles packed(1536, NAN);
      for (int i = 0; i < 512; ++i)
        packed[i / 256 * strides[0] + i / 64 % 4 * strides[1] + i % 64] = values[i];
      return packed;
    };
    DenseTensor source = ToDevice(ctx(), HostTensor(dtype(), {1536}, spread(x)));
    DenseTensor target = ToDevice(ctx(), Filled({1536}, {NAN}));
    const auto view = [&](DenseTensor& packed) {
      return DenseTensor::Borrow(packed.data(), ctx().GetPlace(), {dtype(), x.dims(), strides});
    };
    const Doubles expected =
        spread(RunNorm(ctx(), "rms_norm", {x, kAbsent, kAbsent, weight}, {kEpsilon, 2})[0]);
    for (DenseTensor* packed : {&target, &source}) {
      DenseTensor out = view(*packed);
      FindOp("rms_norm")(ctx(), {view(source), none, none, ToDevice(ctx(), weight)}, {kEpsilon, 2},
                         {&out});
      EXPECT_EQ(out.strides(), strides);
      EXPECT_TRUE(RoundsFrom(ToHost(ctx(), *packed), expected)) << strides;
    }
  }
}

}  // namespace
}  // namespace phi::test
