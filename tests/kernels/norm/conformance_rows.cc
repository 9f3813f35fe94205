#include <algorithm>
#include <cmath>

#include "tests/conformance/row.h"
#include "tests/kernels/norm/reference.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Tensors = std::vector<DenseTensor>;
constexpr float kEpsilon = 1e-5F;

// The large one is a multiple of 8 wide, so that shifting a pointer changes its kernel.
DDim ShapeOf(Size size) { return size == Size::kLarge ? DDim{6, 20008} : MatrixOf(size); }

// 'r' is a matrix of rows, 'c' a value for each column, and 'f' the same in float32.
Tensors Inputs(DataType dtype, Size size, const std::string& kinds) {
  Tensors inputs;
  for (const char kind : kinds) {
    const DDim dims = kind == 'r' ? ShapeOf(size) : DDim{ShapeOf(size)[1]};
    inputs.push_back(
        RandomTensor(kind == 'f' ? DataType::FLOAT32 : dtype, dims, inputs.size(), -3, 4));
  }
  return inputs;
}

NormReference Reference(const Doubles& sums, bool is_rms, const DenseTensor& weight,
                        const DenseTensor& bias, DataType dtype) {
  return {sums, weight.numel(), is_rms, ValuesOf(weight), ValuesOf(bias), kEpsilon, dtype};
}

Example FusedLayerNorm(DataType dtype, Size size) {
  return {Inputs(dtype, size, "rcrff"), {kEpsilon}};
}
void ExpectFusedLayerNorm(const Example& example, const Tensors& out) {
  const Tensors& in = example.inputs;
  EXPECT_TRUE(IsRoundedSum(out[1], {in[0], in[1], in[2]}));
  const NormReference reference = Reference(AsDoubles(out[1]), false, in[3], in[4], in[0].dtype());
  EXPECT_TRUE(reference.IsOut(out[0]));
  EXPECT_TRUE(reference.AreMoments(out[2], out[3]));
}

Example RmsNorm(DataType dtype, Size size) { return {Inputs(dtype, size, "rcrcf"), {kEpsilon, 1}}; }
void ExpectRmsNorm(const Example& example, const Tensors& out) {
  const Tensors& in = example.inputs;
  EXPECT_TRUE(IsRoundedSum(out[1], {in[0], in[1], in[2]}));
  const NormReference reference = Reference(AsDoubles(out[1]), true, in[3], in[4], in[0].dtype());
  EXPECT_TRUE(reference.IsOut(out[0]));
  EXPECT_TRUE(reference.IsInverseDeviation(out[2]));
}

// The other rank is a TwinComm's.
Example AllReduceRmsNorm(DataType dtype, Size size) {
  return {Inputs(dtype, size, "rrc"), {kEpsilon}};
}
void ExpectAllReduceRmsNorm(const Example& example, const Tensors& out) {
  const Tensors& in = example.inputs;
  EXPECT_TRUE(IsRoundedSum(out[1], {in[0], in[0], in[1]}));
  EXPECT_TRUE(Reference(AsDoubles(out[1]), true, in[2], {}, in[0].dtype()).IsOut(out[0]));
}

Example DynamicQuant(DataType dtype, Size size) {
  return {Inputs(dtype, size, "rrc"),
          {kEpsilon, dtype == DataType::FLOAT16 ? DataType::INT8 : DataType::FLOAT8_E4M3FN}};
}
void ExpectDynamicQuant(const Example& example, const Tensors& out) {
  const Tensors& in = example.inputs;
  EXPECT_TRUE(IsRoundedSum(out[2], {in[0], in[1]}));
  const NormReference reference = Reference(AsDoubles(out[2]), true, in[2], {}, in[0].dtype());
  const double bound = out[0].dtype() == DataType::INT8 ? 127 : 448;
  Doubles scales(reference.means.size()), factors, slack;
  for (size_t i = 0; i < reference.y.size(); ++i) {
    double& scale = scales[i / reference.width];
    scale = std::max(scale, std::abs(reference.y[i]) / bound);
  }
  for (const double scale : scales) {
    factors.push_back(1 / scale);
    slack.push_back(reference.error * scale);
  }
  EXPECT_TRUE(RoundsFrom(out[1], scales, slack));
  EXPECT_TRUE(reference.IsQuantized(out[0], factors, -bound, bound));
}

Example LayerNorm(DataType dtype, Size size) { return {Inputs(dtype, size, "rcc"), {}}; }
void ExpectLayerNorm(const Example& example, const Tensors& out) {
  const Tensors& in = example.inputs;
  const NormReference reference = Reference(AsDoubles(in[0]), false, in[1], in[2], in[0].dtype());
  EXPECT_TRUE(reference.IsOut(out[0]));
  EXPECT_TRUE(reference.AreMoments(out[1], out[2]));
}

Example SkipLayerNorm(DataType dtype, Size size) {
  return {Inputs(dtype, size, "rrcc"), {kEpsilon}};
}
void ExpectSkipLayerNorm(const Example& example, const Tensors& out) {
  const Tensors& in = example.inputs;
  EXPECT_TRUE(Reference(SumOf({in[0], in[1]}), false, in[2], in[3], in[0].dtype()).IsOut(out[0]));
}

Example Embedding(DataType dtype, Size size) {
  const Tensors affine = Inputs(dtype, size, "cf");
  return {{RandomTensor(DataType::INT64, {ShapeOf(size)[0], 2}, 1, 0, 7),
           RandomTensor(dtype, {7, ShapeOf(size)[1]}, 2), affine[0], affine[1]},
          {}};
}
void ExpectEmbedding(const Example& example, const Tensors& out) {
  const Tensors& in = example.inputs;
  EXPECT_TRUE(Reference(SumOfEmbeddings({in[0]}, {in[1]}), false, in[3], in[2], in[1].dtype())
                  .IsOut(out[0]));
}

PHI_CONFORMANCE_ROW(fused_bias_residual_layernorm, FusedLayerNorm, ExpectFusedLayerNorm,
                    {"x", "residual"});
PHI_CONFORMANCE_ROW(rms_norm, RmsNorm, ExpectRmsNorm, {"x", "residual"});
PHI_CONFORMANCE_ROW(rms_norm_dynamic_quant, DynamicQuant, ExpectDynamicQuant, {"x", "residual"});
PHI_CONFORMANCE_ROW(all_reduce_rms_norm, AllReduceRmsNorm, ExpectAllReduceRmsNorm, {"residual"});
PHI_CONFORMANCE_ROW(layer_norm, LayerNorm, ExpectLayerNorm, {"x"});
PHI_CONFORMANCE_ROW(skip_layernorm, SkipLayerNorm, ExpectSkipLayerNorm, {"x", "y"});
PHI_CONFORMANCE_ROW(fused_embedding_eltwise_layernorm, Embedding, ExpectEmbedding);

}  // namespace
}  // namespace phi::test
