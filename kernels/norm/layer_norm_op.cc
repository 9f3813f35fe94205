#include "kernels/norm/norm_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/layer_norm_kernel.h"

namespace phi {
namespace {

// [B, S], from ids of which any may have one sequence for the whole batch.
DDim TokenDims(const ArgumentChecks& check, const std::vector<const MetaTensor*>& ids) {
  DDim tokens;
  for (const MetaTensor* one : ids) {
    const DDim& dims = one->dims();
    check.Dtype("ids", *one, {DataType::INT32, DataType::INT64});
    check.That(dims.size() == 2 || (dims.size() == 3 && dims[2] == 1),
               "ids must have shape [B, S] or [B, S, 1], but one has shape %s", dims);
    check.Contiguous("ids", *one);
    if (tokens.size() < 0) tokens = {dims[0], dims[1]};
    if (tokens[0] == 1) tokens[0] = dims[0];
    check.That(dims[1] == tokens[1] && (dims[0] == tokens[0] || dims[0] == 1),
               "ids must all be for %s tokens, or for one such sequence, but one has shape %s",
               tokens, dims);
  }
  return tokens;
}

constexpr const char* kScale = "One factor for each column, in the data's dtype or float32.";
constexpr const char* kBias = "One term for each column, like scale.";
constexpr const char* kEpsilon = "Added to the variance.";

}  // namespace

void LayerNormInferMeta(const MetaTensor& x, const MetaTensor& scale, const MetaTensor& bias,
                        float epsilon, int begin_norm_axis, MetaTensor* out, MetaTensor* mean,
                        MetaTensor* variance) {
  const norm::NormChecks check("layer_norm", x, begin_norm_axis, epsilon, /*takes_float64=*/true);
  check.Weight("scale", scale);
  check.Weight("bias", bias);
  check.SetOutputs({check.RowsOutput("out", out, x.dtype()),
                    {"mean", mean, check.real_dtype(), check.leading_dims()},
                    {"variance", variance, check.real_dtype(), check.leading_dims()}});
}

void SkipLayerNormInferMeta(const MetaTensor& x, const MetaTensor& y, const MetaTensor& scale,
                            const MetaTensor& bias, float epsilon, int begin_norm_axis,
                            MetaTensor* out) {
  const norm::NormChecks check("skip_layernorm", x, -1, epsilon);
  const int last = x.dims().size() - 1;
  check.That(begin_norm_axis == -1 || begin_norm_axis == last,
             "begin_norm_axis must be the last axis, -1 or %d, but is %d", last, begin_norm_axis);
  check.LikeX("y", y);
  check.Weight("scale", scale);
  check.Weight("bias", bias);
  check.SetOutputs({check.RowsOutput("out", out, x.dtype())});
}

void EmbeddingEltWiseLayerNormInferMeta(const std::vector<const MetaTensor*>& ids,
                                        const std::vector<const MetaTensor*>& embs,
                                        const MetaTensor& bias, const MetaTensor& scale,
                                        float epsilon, MetaTensor* out) {
  const ArgumentChecks check("fused_embedding_eltwise_layernorm");
  check.That(!embs.empty() && embs.size() <= funcs::norm::kMaxTables,
             "embs must have from 1 to %d tables, but has %d", funcs::norm::kMaxTables,
             embs.size());
  check.That(ids.size() == embs.size(),
             "ids must have a tensor for each of the %d tables, but has %d", embs.size(),
             ids.size());
  const DDim tokens = TokenDims(check, ids);
  const DataType dtype = embs[0]->dtype();
  check.Dtype("embs", dtype, norm::kNormDataTypes);
  for (const MetaTensor* table : embs) {
    check.Rank("embs", *table, 2);
    check.Dtype("embs", *table, {dtype});
    check.Contiguous("embs", *table);
    check.That(table->dims()[1] == embs[0]->dims()[1],
               "embs must have one width, but has shapes %s and %s", embs[0]->dims(),
               table->dims());
  }
  const int64_t width = embs[0]->dims()[1];
  norm::CheckWeight(check, "bias", bias, width, {dtype, DataType::FLOAT32});
  norm::CheckWeight(check, "scale", scale, width, {dtype, DataType::FLOAT32});
  norm::CheckEpsilon(check, epsilon);
  const norm::NormChecks rows(check, dtype, {tokens[0], tokens[1], width});
  check.SetOutputs({rows.RowsOutput("out", out, dtype)});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(layer_norm)
    .Doc("(x - mean) / sqrt(variance + epsilon) * scale + bias, row by row.")
    .Input("x", "Any shape, with up to two strides before the normalised axes.")
    .Input("scale", "One factor for each column, in x's dtype or, for 16-bit x, float32.").Optional()
    .Input("bias", phi::kBias).Optional()
    .Attr("epsilon", 1e-5F, phi::kEpsilon)
    .Attr("begin_norm_axis", 1, "The axes from this one on are normalised together.")
    .Output("out", "Shaped like x.").MayAlias("x")
    .Output("mean", "Each row's, in x's leading shape: float32, or float64 for such an x.").WideDtype().Optional()
    .Output("variance", "Each row's, like mean.").WideDtype().Optional()
    .InferMeta<phi::LayerNormInferMeta>();

PD_REGISTER_OP(skip_layernorm)
    .Doc("The layer norm of x + y over the last axis. The sum stays in float32.")
    .Input("x", "Any shape, with up to two strides before the last axis.")
    .Input("y", "Of x's shape and dtype.")
    .Input("scale", phi::kScale)
    .Input("bias", phi::kBias)
    .RequiredAttr<float>("epsilon", phi::kEpsilon)
    .Attr("begin_norm_axis", -1, "Must be the last axis.")
    .Output("out", "Shaped like x.").MayAlias("x").MayAlias("y")
    .InferMeta<phi::SkipLayerNormInferMeta>();

PD_REGISTER_OP(fused_embedding_eltwise_layernorm)
    .Doc("The layer norm of each token's sum of embeddings. A token with an id out of range gives "
         "zeros and a data fault.")
    .Input("ids", "For each table, int32 or int64 [B, S] or [B, S, 1]. [1, S] serves the whole batch.").DtypeVaries().List()
    .Input("embs", "From 1 to 16 tables, [any, H].").List()
    .Input("bias", phi::kBias)
    .Input("scale", phi::kScale)
    .Attr("epsilon", 1e-5F, phi::kEpsilon)
    .Output("out", "[B, S, H].")
    .DtypeFrom("embs")
    .InferMeta<phi::EmbeddingEltWiseLayerNormInferMeta>();
// clang-format on
