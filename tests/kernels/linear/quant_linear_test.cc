#include <cmath>
#include <numeric>

#include "tests/kernels/linear/quant_inputs.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr DataType kE4m3 = DataType::FLOAT8_E4M3FN, kFloat32 = DataType::FLOAT32;

DenseTensor Filled(DataType dtype, const DDim& dims, double value) {
  return HostTensor(dtype, dims, std::vector<double>(product(dims), value));
}

class QuantLinear : public OnEachBackendAndDtype {
 protected:
  // With a float32 result, and no bias or residual.
  static QuantInputs Bare(DenseTensor x, DenseTensor weight, int bits, DenseTensor scale) {
    return {{std::move(x), std::move(weight), {}, {}, "", 1, kFloat32}, bits, std::move(scale)};
  }
  std::vector<double> ValuesOf(const QuantInputs& in) const {
    return AsDoubles(in.ResultOn(ctx()));
  }
  bool is_on_gpu() const { return backend() == Backend::GPU; }
};
PHI_RUN_ON_EACH_BACKEND_WITH(QuantLinear, testing::Values(DataType::FLOAT16, DataType::BFLOAT16));

TEST_P(QuantLinear, EverySchemeIsTheFloat64ProductOfItsDequantizedWeights) {
  // Each shape of tile, with K in one slice and in several, and ragged in every direction.
  std::vector<LinearShape> shapes = {{1, 40, 64}, {5, 9, 33}, {13, 136, 576}, {2, 24, 1001}};
  if (is_on_gpu())
    shapes.insert(shapes.end(),
                  {{29, 1000, 1152}, {60, 4104, 640}, {700, 3000, 1024}, {1100, 8200, 160}});
  for (const Scheme& scheme : Schemes()) {
    for (const LinearShape& shape : shapes) {
      for (const char* activation : {"", "swiglu"}) {
        const QuantInputs in = RandomQuantInputs(scheme, dtype(), shape, activation);
        EXPECT_TRUE(
            IsQuantLinearOf(in.ResultOn(ctx()), in, shape.outputs * shape.tokens / 3000 | 1))
            << scheme.name << ", K = " << shape.depth << ", " << activation;
      }
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(QuantLinear, HasLinearsEpilogues) {
  for (const char* scheme : {"int4_zeros", "both_e4m3"}) {
    for (const char* activation : {"relu", "silu", "gelu", "gelu_tanh", "geglu_tanh"}) {
      QuantInputs in = RandomQuantInputs(SchemeNamed(scheme), dtype(), {9, 50, 256}, activation);
      in.alpha = -0.75F;
      EXPECT_TRUE(IsQuantLinearOf(in.ResultOn(ctx()), in)) << scheme << ", " << activation;
      in.out_dtype = kFloat32;
      in.bias = Noise(kFloat32, in.bias->dims(), 3, 1);
      in.residual = Noise(kFloat32, in.residual->dims(), 4, 1);
      QuantInputs there = in.On(ctx());
      there.Run(ctx(), there.residual.get_ptr());
      EXPECT_TRUE(IsQuantLinearOf(ToHost(ctx(), *there.residual), in))
          << scheme << ", " << activation;
    }
  }
}

TEST_P(QuantLinear, ARowHasTheSameBitsInAnyBatch) {
  const std::vector<int64_t> batches = {1, 2, 8, 9, 16, 17, 32, 33, 64, 65, 128, 200, 257, 600};
  std::vector<LinearShape> shapes = {{20, 24, 576}};
  // They have four slices, two, and one.
  if (is_on_gpu()) shapes = {{1300, 2056, 2176}, {1300, 4400, 1024}, {700, 8448, 576}};
  for (const Scheme& scheme : Schemes()) {
    for (const LinearShape& shape : shapes) {
      QuantInputs all =
          RandomQuantInputs(scheme, dtype(), shape, shape.depth == 2176 ? "" : "swiglu");
      // Nothing is hidden by a rounding to 16 bits, but for the one layer that tries such stores.
      if (shape.depth != 1024) {
        all.out_dtype = kFloat32;
        all.bias = all.residual = {};
      }
      all = all.On(ctx());
      DenseTensor whole;
      all.Run(ctx(), &whole);
      whole = ToHost(ctx(), whole);
      for (const int64_t tokens : batches) {
        if (tokens + 3 > shape.tokens) break;
        DenseTensor out;
        all.Tokens(3, 3 + tokens).Run(ctx(), &out);
        EXPECT_TRUE(BytesOf(ToHost(ctx(), out)) == BytesOf(whole.Slice(3, 3 + tokens)))
            << scheme.name << ", M = " << tokens << ", K = " << shape.depth;
      }
    }
  }
}

TEST_P(QuantLinear, EveryCodeAndZeroPointIsExact) {
  for (const int bits : {4, 8}) {
    const int64_t count = 1 << bits;
    std::vector<double> codes(count * count), zeros(count), identity(count * count), expected;
    std::iota(zeros.begin(), zeros.end(), 0);
    for (int64_t i = 0; i < count * count; ++i) {
      const int64_t row = i / count, column = i % count;
      codes[i] = static_cast<double>(column);
      identity[i] = row == column ? 1 : 0;
      expected.push_back(static_cast<double>(row - column));
    }
    QuantInputs in = Bare(HostTensor(dtype(), {count, count}, identity),
                          PackedByHand(HostTensor(DataType::UINT8, {count, count}, codes), bits),
                          bits, Filled(kFloat32, {count, 1}, 1));
    in.zeros = HostTensor(DataType::UINT8, {count, 1}, zeros);
    EXPECT_TRUE(ValuesOf(in) == expected) << bits;
  }
}

TEST_P(QuantLinear, EveryE4m3WeightIsExactAndNanStaysNan) {
  std::vector<float8_e4m3fn> weights(256);
  for (int i = 0; i < 256; ++i) weights[i] = float8_e4m3fn::FromBits(static_cast<uint8_t>(i));
  const DenseTensor weight = HostTensor({256, 1}, weights);
  EXPECT_THAT(ValuesOf(Bare(Filled(dtype(), {1, 1}, 1), weight, 8, Filled(kFloat32, {1}, 1))),
              testing::Pointwise(testing::NanSensitiveDoubleEq(), AsDoubles(weight)));
}

// Input k is in group k mod 2, so the even inputs come first.
TEST_P(QuantLinear, ActOrderGivesEachInputItsOwnGroupsScale) {
  std::vector<double> x(512);
  x[1] = x[256 + 128] = 1;
  std::vector<int64_t> order(256);
  for (int k = 0; k < 256; ++k) order[k] = k % 128 * 2 + k / 128;
  QuantInputs in =
      Bare(HostTensor(dtype(), {2, 256}, x), PackedByHand(Filled(DataType::UINT8, {1, 256}, 9), 4),
           4, HostTensor(dtype(), {1, 2}, {1, 10}));
  in.permutation = HostTensor({256}, order);
  EXPECT_THAT(ValuesOf(in), testing::ElementsAre(10, 1));
}

TEST_P(QuantLinear, PartialSumsAreNeverRounded) {
  constexpr int64_t kDepth = 8192;
  std::vector<double> weights(kDepth);
  weights[0] = 256;
  weights[1] = 0x1p-6;
  weights.back() = -256;
  QuantInputs in = Bare(Filled(dtype(), {1, kDepth}, 1), HostTensor(kE4m3, {1, kDepth}, weights), 8,
                        Filled(kFloat32, {1}, 64));
  in.out_dtype = dtype();
  EXPECT_THAT(ValuesOf(in), testing::ElementsAre(1));
}

// One chain on e4m3 tensor cores would soon drop such terms altogether.
TEST_P(QuantLinear, LongE4m3SumsLoseNothing) {
  constexpr int64_t kDepth = 1 << 16;
  QuantInputs in = Bare(Filled(kE4m3, {1, kDepth}, 1.125), Filled(kE4m3, {1, kDepth}, 1.125), 8,
                        Filled(kFloat32, {1}, 1));
  in.x_scale = Filled(kFloat32, {1, 1}, 1);
  EXPECT_THAT(ValuesOf(in), testing::ElementsAre(kDepth * 1.125 * 1.125));
}

TEST_P(QuantLinear, AQuantizedRowOfZerosGivesTheBiasAndOneOfNanSpoilsNoOther) {
  constexpr int64_t kDepth = 384;
  for (const int group_size : {-1, 128}) {
    QuantInputs in = RandomQuantInputs(SchemeNamed("both_e4m3"), dtype(), {3, 16, kDepth});
    in.residual = {};
    std::vector<double> x = AsDoubles(Noise(dtype(), {3, kDepth}, 1, 2));
    const auto result = [&] {
      FindOp("dynamic_quant")(ctx(), {ToDevice(ctx(), HostTensor(dtype(), {3, kDepth}, x))},
                              {{"group_size", group_size}},
                              {&(in.x = {}), (in.x_scale = DenseTensor()).get_ptr()});
      return in.ResultOn(ctx());
    };
    const DenseTensor before = result();
    std::fill_n(x.begin(), kDepth, 0);
    x[kDepth + 200] = NAN;
    const DenseTensor after = result();
    EXPECT_EQ(AsDoubles(after.Slice(0, 1)), AsDoubles(*in.bias));
    EXPECT_THAT(AsDoubles(after.Slice(1, 2)), testing::Each(testing::IsNan()));
    EXPECT_EQ(BytesOf(after.Slice(2, 3)), BytesOf(before.Slice(2, 3)));
  }
}

TEST_P(QuantLinear, AZeroPointOrAColumnThatIsOutOfRangeIsADataFault) {
  for (const bool spoils_zeros : {true, false}) {
    QuantInputs in = RandomQuantInputs(SchemeNamed("int4_act_order"), dtype(), {2, 8, 64});
    if (spoils_zeros) {
      in.zeros->data<uint8_t>()[5] = 16;
    } else {
      in.permutation->data<int32_t>()[5] = 64;
    }
    in.ResultOn(ctx());
    EXPECT_EQ(ctx().TakeDataFaults(), kQuantizationFault);
  }
}

TEST_P(QuantLinear, NoInputsGiveTheBias) {
  QuantInputs in = RandomQuantInputs(SchemeNamed("int4_channel"), dtype(), {1, 8, 0});
  in.residual = {};
  EXPECT_EQ(ValuesOf(in), AsDoubles(*in.bias));
}

TEST(QuantLinearArguments, AreRefusedByName) {
  const CPUContext ctx;
  const auto expect_refused = [&](const char* scheme, const char* message, auto spoil) {
    QuantInputs in = RandomQuantInputs(SchemeNamed(scheme), DataType::FLOAT16, {2, 8, 256});
    spoil(in);
    EXPECT_REFUSED(in.ResultOn(ctx), "quant_linear", message);
  };
  const auto ones = [](const DDim& dims, DataType dtype = kFloat32) {
    return Filled(dtype, dims, 1);
  };
  expect_refused("int4", "bits must be 4 or 8", [](auto& in) { in.bits = 3; });
  expect_refused("int4", "rows of 256 bytes", [](auto& in) { in.bits = 8; });
  expect_refused("int4", "weight must",
                 [&](auto& in) { in.weight = ones({8, 256}, DataType::INT8); });
  expect_refused("int4", "weight_scale must have shape",
                 [&](auto& in) { in.weight_scale = ones({8}); });
  expect_refused("int4", "32, 64 or 128", [&](auto& in) { in.weight_scale = ones({8, 16}); });
  expect_refused("int4", "x_scale must be given if", [&](auto& in) { in.x_scale = ones({2, 1}); });
  expect_refused("int4_zeros", "zeros must have weight_scale's shape",
                 [&](auto& in) { in.weight_scale = ones({8, 1}); });
  expect_refused("int4_act_order", "permutation must have shape [256]",
                 [&](auto& in) { in.permutation = ones({128}, DataType::INT32); });
  expect_refused("e4m3_tensor", "bits must be 8", [](auto& in) { in.bits = 4; });
  expect_refused("e4m3_tensor", "where g is 128",
                 [&](auto& in) { in.weight_scale = ones({8, 4}); });
  expect_refused("e4m3_tensor", "zeros must be absent",
                 [&](auto& in) { in.zeros = ones({1}, DataType::UINT8); });
  expect_refused("both_e4m3", "out_dtype must be given",
                 [](auto& in) { in.out_dtype = DataType::UNDEFINED; });
  expect_refused("both_e4m3", "x_scale must be given", [](auto& in) { in.x_scale = {}; });
  expect_refused("both_e4m3", "x_scale must have shape [2, 1]",
                 [&](auto& in) { in.x_scale = ones({1}); });
  expect_refused("both_e4m3", "bias must", [](auto& in) { in.out_dtype = DataType::BFLOAT16; });
  expect_refused("both_e4m3", "weight must be float8_e4m3fn if x is",
                 [&](auto& in) { in.weight = ones({8, 256}, DataType::UINT8); });
}

}  // namespace
}  // namespace phi::test
