#include <cmath>

#include "kernels/norm/norm_checks.h"
#include "phi/core/op_registry.h"
#include "phi/funcs/rank_exchange.h"
#include "phi/kernels/fused_norm_kernel.h"

namespace phi {
namespace {

using norm::NormChecks;

void CheckOperands(const NormChecks& check, const MetaTensor& bias, const MetaTensor& residual,
                   const MetaTensor& norm_weight, const MetaTensor& norm_bias) {
  check.Bias("bias", bias);
  check.LikeX("residual", residual);
  check.Weight("norm_weight", norm_weight);
  check.Weight("norm_bias", norm_bias);
}

DataType OutDtype(const NormChecks& check, DataType unquantized, float scale, int round_type,
                  float max_bound, float min_bound) {
  check.That(!std::isnan(scale), "quant_scale must be a number, but is %g", scale);
  if (scale <= 0) return unquantized;
  check.That(max_bound == 127 || max_bound == 448,
             "quant_max_bound must be 127 for int8 or 448 for float8_e4m3fn, but is %g", max_bound);
  check.That(std::isfinite(scale * max_bound),
             "quant_scale times quant_max_bound must be finite, but quant_scale is %g", scale);
  const float lowest = max_bound == 127 ? -128 : -448;
  check.That(min_bound >= lowest && min_bound < 0, "quant_min_bound must be in [%g, 0), but is %g",
             lowest, min_bound);
  check.That(round_type == 0 || round_type == 1, "quant_round_type must be 0 or 1, but is %d",
             round_type);
  return max_bound == 127 ? DataType::INT8 : DataType::FLOAT8_E4M3FN;
}

constexpr const char* kX = "Any shape, with up to two strides before the normalised axes.";
constexpr const char* kBias = "Added to each row of x, in x's dtype.";
constexpr const char* kResidual = "Added to x; of its shape and dtype.";
constexpr const char* kWeight = "One factor for each column, in float32 or x's dtype.";
constexpr const char* kNormBias = "One term for each column, in float32 or x's dtype.";
constexpr const char* kEpsilon = "Added under the square root.";
constexpr const char* kAxis = "The axes from this one on are normalised together.";
constexpr const char* kResidualOut = "The sum that was normalised, if there is a residual.";

OpSchemaBuilder& WithQuantizedOutputs(OpSchemaBuilder& op) {
  return op
      .Attr("quant_scale", -1.F,
            "If positive, out is quant_max_bound * quant_scale * the result, clipped.")
      .Attr("quant_round_type", 0, "For int8, 0 rounds halves to even, and 1 away from zero.")
      .Attr("quant_max_bound", 0.F, "127 gives int8, and 448 float8_e4m3fn.")
      .Attr("quant_min_bound", 0.F, "The lower end of the clip.")
      .Output("out", "Shaped like x.")
      .DtypeVaries()
      .MayAlias("x")
      .Output("residual_out", kResidualOut)
      .Optional()
      .MayAlias("residual");
}

}  // namespace

void FusedLayerNormInferMeta(const MetaTensor& x, const MetaTensor& bias,
                             const MetaTensor& residual, const MetaTensor& norm_weight,
                             const MetaTensor& norm_bias, float epsilon, float residual_alpha,
                             int begin_norm_axis, float quant_scale, int quant_round_type,
                             float quant_max_bound, float quant_min_bound, MetaTensor* out,
                             MetaTensor* residual_out, MetaTensor* mean, MetaTensor* variance) {
  const NormChecks check("fused_bias_residual_layernorm", x, begin_norm_axis, epsilon);
  CheckOperands(check, bias, residual, norm_weight, norm_bias);
  check.That(std::isfinite(residual_alpha), "residual_alpha must be finite, but is %g",
             residual_alpha);
  if (residual && !norm_weight && !norm_bias) {
    check.That(quant_scale <= 0,
               "quant_scale must not be positive without norm_weight or norm_bias, since out is "
               "then the plain sum, but is %g",
               quant_scale);
    return check.SetOutputs({check.RowsOutput("out", out, x.dtype())});
  }
  const DataType dtype =
      OutDtype(check, x.dtype(), quant_scale, quant_round_type, quant_max_bound, quant_min_bound);
  const DDim flat = {product(check.leading_dims())};
  check.SetOutputs({check.RowsOutput("out", out, dtype),
                    check.RowsOutput("residual_out", residual ? residual_out : nullptr, x.dtype()),
                    {"mean", mean, DataType::FLOAT32, flat},
                    {"variance", variance, DataType::FLOAT32, flat}});
}

void RmsNormInferMeta(const MetaTensor& x, const MetaTensor& bias, const MetaTensor& residual,
                      const MetaTensor& norm_weight, const MetaTensor& norm_bias, float epsilon,
                      int begin_norm_axis, float quant_scale, int quant_round_type,
                      float quant_max_bound, float quant_min_bound, MetaTensor* out,
                      MetaTensor* residual_out, MetaTensor* inv_var) {
  const NormChecks check("rms_norm", x, begin_norm_axis, epsilon);
  CheckOperands(check, bias, residual, norm_weight, norm_bias);
  const DataType dtype =
      OutDtype(check, x.dtype(), quant_scale, quant_round_type, quant_max_bound, quant_min_bound);
  check.SetOutputs({check.RowsOutput("out", out, dtype),
                    check.RowsOutput("residual_out", residual ? residual_out : nullptr, x.dtype()),
                    {"inv_var", inv_var, DataType::FLOAT32, check.leading_dims()}});
}

void RmsNormDynamicQuantInferMeta(const MetaTensor& x, const MetaTensor& residual,
                                  const MetaTensor& norm_weight, float epsilon, DataType out_dtype,
                                  MetaTensor* out, MetaTensor* scale, MetaTensor* residual_out) {
  const NormChecks check("rms_norm_dynamic_quant", x, -1, epsilon);
  CheckOperands(check, {}, residual, norm_weight, {});
  check.Dtype("out_dtype", out_dtype, {DataType::INT8, DataType::FLOAT8_E4M3FN});
  DDim one_per_row = x.dims();
  one_per_row[one_per_row.size() - 1] = 1;
  check.SetOutputs(
      {check.RowsOutput("out", out, out_dtype),
       {"scale", scale, DataType::FLOAT32, one_per_row},
       check.RowsOutput("residual_out", residual ? residual_out : nullptr, x.dtype())});
}

void AllReduceRmsNormInferMeta(const MetaTensor& x, const MetaTensor& residual,
                               const MetaTensor& norm_weight, float epsilon, MetaTensor* out,
                               MetaTensor* residual_out) {
  const NormChecks check("all_reduce_rms_norm", x, -1, epsilon);
  check.Contiguous("x", x);
  CheckOperands(check, {}, residual, norm_weight, {});
  check.SetOutputs(
      {{"out", out, x.dtype(), x.dims()},
       check.RowsOutput("residual_out", residual ? residual_out : nullptr, x.dtype())});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(fused_bias_residual_layernorm)
    .Alias("fused_layer_norm")
    .Doc("The layer norm of x + bias + residual_alpha * residual, which is first rounded to x's "
         "dtype. With a residual but neither norm_weight nor norm_bias, out is that sum itself, "
         "and there is no other output.")
    .Input("x", phi::kX)
    .Input("bias", phi::kBias).Optional()
    .Input("residual", phi::kResidual).Optional()
    .Input("norm_weight", phi::kWeight).Optional()
    .Input("norm_bias", phi::kNormBias).Optional()
    .RequiredAttr<float>("epsilon", phi::kEpsilon)
    .Attr("residual_alpha", 1.F, "The residual's factor.")
    .Attr("begin_norm_axis", 1, phi::kAxis)
    .With(phi::WithQuantizedOutputs)
    .Output("mean", "Each row's, in a flat float32 tensor.").Dtype(phi::DataType::FLOAT32).Optional()
    .Output("variance", "Each row's, like mean.").Dtype(phi::DataType::FLOAT32).Optional()
    .InferMeta<phi::FusedLayerNormInferMeta>();

PD_REGISTER_OP(rms_norm)
    .Alias("fused_rms_norm_quant")
    .Doc("s / sqrt(mean(s^2) + epsilon) * norm_weight + norm_bias, where s is x + bias + residual, "
         "rounded to x's dtype.")
    .Input("x", phi::kX)
    .Input("bias", phi::kBias).Optional()
    .Input("residual", phi::kResidual).Optional()
    .Input("norm_weight", phi::kWeight)
    .Input("norm_bias", phi::kNormBias).Optional()
    .RequiredAttr<float>("epsilon", phi::kEpsilon)
    .RequiredAttr<int>("begin_norm_axis", phi::kAxis)
    .With(phi::WithQuantizedOutputs)
    .Output("inv_var", "Each row's 1 / sqrt(mean(s^2) + epsilon): float32, in x's leading shape.").Dtype(phi::DataType::FLOAT32).Optional()
    .InferMeta<phi::RmsNormInferMeta>();

PD_REGISTER_OP(rms_norm_dynamic_quant)
    .Doc("rms_norm over the last axis, quantised with a scale for each row, so that out * scale is "
         "the normalised row.")
    .Input("x", phi::kX)
    .Input("residual", phi::kResidual).Optional()
    .Input("norm_weight", phi::kWeight)
    .RequiredAttr<float>("epsilon", phi::kEpsilon)
    .RequiredAttr<phi::DataType>("out_dtype", "int8, which rounds halves to even, or float8_e4m3fn.")
    .Output("out", "Shaped like x, within +-127 or +-448.").DtypeVaries()
    .Output("scale", "The row's largest magnitude, or 1e-10, over that bound: float32, with a last axis of 1.").Dtype(phi::DataType::FLOAT32)
    .Output("residual_out", phi::kResidualOut).Optional().MayAlias("residual")
    .InferMeta<phi::RmsNormDynamicQuantInferMeta>();

PD_REGISTER_OP(all_reduce_rms_norm)
    .Doc("all_reduce's sum, and then rms_norm over the last axis, with the bits that those two give.")
    .Input("x", "Contiguous, and of one shape on all ranks.")
    .Input("residual", "Added once to the ranks' sum; of x's shape and dtype.").Optional()
    .Input("norm_weight", phi::kWeight)
    .RequiredAttr<float>("epsilon", phi::kEpsilon)
    .Output("out", "Shaped like x, and contiguous.").MayAlias("x")
    .Output("residual_out", phi::kResidualOut).Optional().MayAlias("residual")
    .InferMeta<phi::AllReduceRmsNormInferMeta>().Workspace(phi::funcs::RankExchange::WorkspaceBytes);
// clang-format on
