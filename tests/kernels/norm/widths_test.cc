// The results, and their bits, at every width where the GPU changes its way of sharing out a row.
#include <cmath>
#include <set>

#include "phi/funcs/fill.h"
#include "tests/kernels/norm/norms.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

class Widths : public Norms {
 protected:
  // Both sides of each change, aligned and not. The CPU has one way, so it skips the longest.
  std::set<int64_t> AllWidths() const {
    const int64_t vector = 16 / SizeOf(dtype());
    std::set<int64_t> widths = {1, 2, 46, 1001, 3584};
    for (const int64_t vectors :
         {1, 2, 3, 4, 12, 16, 32, 64, 96, 128, 512, 1024, 1536, 2048, 4096, 8192, 16384, 32768}) {
      if (backend() == Backend::CPU && vectors > 128) break;
      widths.insert({vectors * vector, vectors * vector + 1, (vectors + 1) * vector});
    }
    if (backend() == Backend::GPU) widths.insert(32769 * vector + 1);
    return widths;
  }
};
PHI_RUN_ON_EACH_NORM_TYPE(Widths);

TEST_P(Widths, TheFusedNormsAreRightAndEqualTheNormOfTheirResidualOut) {
  for (const int64_t width : AllWidths()) {
    SCOPED_TRACE(width);
    const DDim dims = {width > 9000 ? 2 : 5, width};
    const DenseTensor x = Random(dims), residual = Random(dims), bias = Random({width});
    for (const bool is_rms : {false, true}) {
      const char* op = is_rms ? "rms_norm" : "fused_layer_norm";
      const DenseTensor weight = Random({width}, is_rms ? dtype() : DataType::FLOAT32);
      const DenseTensor shift = is_rms ? kAbsent : Random({width}, DataType::FLOAT32);
      const DenseTensor& added = is_rms ? kAbsent : bias;
      const std::vector<OpAttribute> attributes = {kEpsilon, {"begin_norm_axis", -1}};
      const Tensors out = RunNorm(ctx(), op, {x, added, residual, weight, shift}, attributes);
      ASSERT_TRUE(IsRoundedSum(out[1], {x, added, residual}));
      const NormReference reference(AsDoubles(out[1]), width, is_rms, ValuesOf(weight),
                                    ValuesOf(shift), kEpsilon, dtype());
      ASSERT_TRUE(reference.IsOut(out[0]));
      ASSERT_TRUE(is_rms ? reference.IsInverseDeviation(out[2])
                         : reference.AreMoments(out[2], out[3]));

      const Tensors alone =
          RunNorm(ctx(), op, {out[1], kAbsent, kAbsent, weight, shift}, attributes);
      ASSERT_TRUE(BytesOf(alone[0]) == BytesOf(out[0]));
      ASSERT_EQ(BytesOf(alone[2]), BytesOf(out[2]));
    }
  }
}

TEST_P(Widths, TheOtherNormsAreRight) {
  for (const int64_t width : AllWidths()) {
    SCOPED_TRACE(width);
    const DenseTensor x = Random({1, 2, width}), y = Random({1, 2, width});
    const DenseTensor weight = Random({width}), shift = Random({width});
    const auto reference = [&](const Doubles& sums, bool is_rms) {
      return NormReference(sums, width, is_rms, AsDoubles(weight),
                           is_rms ? Doubles() : AsDoubles(shift), kEpsilon, dtype());
    };
    ASSERT_TRUE(reference(AsDoubles(x), false)
                    .IsOut(RunNorm(ctx(), "layer_norm", {x, weight, shift}, {kEpsilon, 2})[0]));
    ASSERT_TRUE(reference(SumOf({x, y}), false)
                    .IsOut(RunNorm(ctx(), "skip_layernorm", {x, y, weight, shift}, {kEpsilon})[0]));

    const NormReference rms = reference(AsDoubles(x), true);
    const Tensors fixed = RunNorm(ctx(), "rms_norm", {x, kAbsent, kAbsent, weight},
                                  {kEpsilon, 2, 0.25F, 0, 448.F, -100.F});
    ASSERT_TRUE(rms.IsQuantized(fixed[0], {112}, -100, 448));
    const Tensors fitted =
        RunNorm(ctx(), "rms_norm_dynamic_quant", {x, kAbsent, weight}, {kEpsilon, DataType::INT8});
    const Doubles scales = AsDoubles(fitted[1]);
    ASSERT_TRUE(rms.IsQuantized(fitted[0], {1 / scales[0], 1 / scales[1]}, -127, 127));
    ASSERT_THAT(AsDoubles(fitted[0]), testing::Contains(testing::AnyOf(127, -127)));
  }
}

TEST_P(Widths, InPlaceCallsGiveTheSameBits) {
  for (const int64_t width : {64, 1001, 4096, 40001, 270000}) {
    const Tensors in = {Random({2, width}), Random({width}), Random({2, width}), Random({width})};
    const Tensors expected = RunNorm(ctx(), "fused_layer_norm", in, {kEpsilon, 0.5F});
    DenseTensor x = ToDevice(ctx(), in[0]), residual = ToDevice(ctx(), in[2]);
    FindOp("fused_layer_norm")(ctx(), {x, ToDevice(ctx(), in[1]), residual, ToDevice(ctx(), in[3])},
                               {kEpsilon, 0.5F}, {&x, &residual});
    EXPECT_TRUE(BytesOf(ToHost(ctx(), x)) == BytesOf(expected[0])) << width;
    EXPECT_TRUE(BytesOf(ToHost(ctx(), residual)) == BytesOf(expected[1])) << width;
  }
}

TEST_P(Widths, ShiftingAnyPointerChangesNoBit) {
  for (const int64_t width : {1, 46, 96, 768, 1001, 3584, 12000}) {
    const Tensors in = {Random({9, width}), Random({width}), Random({9, width}),
                        Random({width}, DataType::FLOAT32), Random({width}, DataType::FLOAT32)};
    const Tensors expected = RunNorm(ctx(), "fused_layer_norm", in, {kEpsilon});
    for (size_t shifted = 0; shifted < in.size() + 2; ++shifted) {
      const Tensors actual = RunNorm(ctx(), "fused_layer_norm", in, {kEpsilon}, shifted);
      for (size_t i = 0; i < actual.size(); ++i) {
        ASSERT_TRUE(BytesOf(actual[i]) == BytesOf(expected[i]))
            << width << ", shifting " << shifted;
      }
    }
  }
}

TEST_P(Widths, ARowHasTheSameBitsInAnyBatchAmongNans) {
  for (const int64_t width : {72, 768, 1001, 4096, 16384}) {
    const DenseTensor row = ToDevice(ctx(), Random({1, width})),
                      weight = ToDevice(ctx(), Random({width}));
    std::set<std::string> seen;
    for (const int64_t rows : {1, 255, 256, 4096}) {
      if (backend() == Backend::CPU && rows * width > 300000) break;
      DenseTensor x(DenseTensorMeta(dtype(), {rows, width})), out, mean, variance;
      funcs::set_constant(ctx(), &x, NAN);
      for (const int64_t place : {int64_t{0}, rows - 1}) {
        CopyBytes(ctx(), x.Slice(place, place + 1).data(), row.data(), row.span_bytes());
      }
      FindOp("layer_norm")(ctx(), {x, weight, weight}, {}, {&out, &mean, &variance});
      for (const int64_t place : {int64_t{0}, rows - 1}) {
        const auto bytes = [&](const DenseTensor& all) {
          return BytesOf(ToHost(ctx(), all.Slice(place, place + 1)));
        };
        seen.insert(bytes(out) + bytes(mean) + bytes(variance));
      }
      EXPECT_FALSE(std::isnan(Download<float>(ctx(), variance)[0]));
    }
    EXPECT_EQ(seen.size(), 1) << width;
  }
}

// A large batch gives each thread up to four vectors of a row, where a small one gives it one.
TEST_P(Widths, EachFormOfRmsNormGivesARowTheSameBitsInALargeBatch) {
  const int64_t rows = backend() == Backend::GPU ? 300 : 2;
  for (const int64_t width : {4095, 4096}) {
    const DenseTensor weight = Random({width}), x = Random({rows, width});
    const auto normalize = [&](const DenseTensor& in) {
      const auto rms_norm = [&](const Tensors& inputs, const std::vector<OpAttribute>& attributes) {
        return RunNorm(ctx(), "rms_norm", inputs, attributes)[0];
      };
      const Tensors outs = RunNorm(ctx(), "rms_norm_dynamic_quant", {in, kAbsent, weight},
                                   {kEpsilon, DataType::INT8});
      return Tensors{
          outs[0],
          outs[1],
          rms_norm({in, kAbsent, kAbsent, weight}, {kEpsilon, 1}),
          rms_norm({in, kAbsent, in, weight}, {kEpsilon, 1}),
          rms_norm({in, kAbsent, kAbsent, weight, weight}, {kEpsilon, 1}),
          rms_norm({in, kAbsent, kAbsent, weight}, {kEpsilon, 1, 0.25F, 0, 127.F, -127.F})};
    };
    const Tensors all = normalize(x), last = normalize(x.Slice(rows - 1, rows));
    for (size_t form = 0; form < all.size(); ++form) {
      EXPECT_TRUE(BytesOf(all[form].Slice(rows - 1, rows)) == BytesOf(last[form]))
          << width << ", form " << form;
    }
  }
}

TEST_P(Widths, LongRowsOfTwosGiveOnes) {
  for (const int64_t width : {16384, 65536, 262145}) {
    const Tensors out =
        RunNorm(ctx(), "rms_norm",
                {Filled({2, width}, {2}), kAbsent, kAbsent, Filled({width}, {1})}, {0.F, 1});
    EXPECT_TRUE(RoundsFrom(out[0], Doubles(2 * width, 1), {3e-7}));
  }
}

using Float64 = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Float64);

TEST_P(Float64, LayerNormKeepsItsPrecision) {
  for (const int64_t width : {1, 7, 64, 1001, 1026, 1027, 3000, 4098, 40001, 70000, 70001}) {
    const int64_t rows = width == 1001 ? 300 : 3;  // the first fills the card
    const DenseTensor x = RandomTensor(DataType::FLOAT64, {rows, width}, 1, 1e6, 1e6 + 1);
    const Tensors out = RunNorm(ctx(), "layer_norm", {x}, {});
    const NormReference reference(AsDoubles(x), width, false, {}, {}, kEpsilon, DataType::FLOAT64);
    EXPECT_TRUE(reference.IsOut(out[0]));
    EXPECT_TRUE(reference.AreMoments(out[1], out[2]));
  }
}

using HugeNorm = OnGpu;
TEST_F(HugeNorm, IsRightPastTwoToTheThirtyFirstAsManyRowsOrOne) {
  constexpr int64_t kRows = (1 << 19) + 3, kWidth = 4096;
  DenseTensor x(DenseTensorMeta(DataType::FLOAT16, {kRows, kWidth})), out;
  funcs::set_constant(ctx(), &x, 0);
  const DenseTensor last = RandomTensor(DataType::FLOAT16, {1, kWidth}, 1);
  CopyBytes(ctx(), x.Slice(kRows - 1, kRows).data(), last.data(), last.span_bytes());
  FindOp("layer_norm")(ctx(), {x}, {}, {&out});
  const NormReference reference(AsDoubles(last), kWidth, false, {}, {}, kEpsilon, x.dtype());
  EXPECT_TRUE(reference.IsOut(ToHost(ctx(), out.Slice(kRows - 1, kRows))));

  DenseTensor mean;
  FindOp("layer_norm")(ctx(), {x}, {1.F, 0}, {&out, &mean});
  EXPECT_TRUE(RoundsFrom(ToHost(ctx(), mean), {reference.means[0] / kRows}, {1e-11}));
  EXPECT_TRUE(RoundsFrom(ToHost(ctx(), out.Slice(kRows - 1, kRows)), AsDoubles(last), {1e-4}));
}

}  // namespace
}  // namespace phi::test
