#include "phi/kernels/layer_norm_kernel.h"

#include <algorithm>

#include "kernels/norm/norm_tensors.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"

namespace phi {

template <typename T, typename Context>
void LayerNormKernel(const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& scale,
                     const optional<DenseTensor>& bias, float epsilon, int begin_norm_axis,
                     DenseTensor* out, DenseTensor* mean, DenseTensor* variance) {
  static const Op op = FindOp("layer_norm");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, scale, bias}, {out, mean, variance});
  LayerNormInferMeta(x, scale, bias, epsilon, begin_norm_axis, MetaOutput(out), MetaOutput(mean),
                     MetaOutput(variance));
  scope.AllocOutputs();
  const norm::RowView rows(x, begin_norm_axis);
  norm::AddedNorm<T> call{
      norm::Kind::kLayer,
      rows.shape(),
      epsilon,
      {rows.In<T>(&x)},
      {norm::AffineOf<T>(scale.get_ptr(), bias.get_ptr()), {}, rows.Out<T>(out)}};
  call.sink.means = norm::DataOf<numeric::Wide<T>>(mean);
  call.sink.variances = norm::DataOf<numeric::Wide<T>>(variance);
  norm::Normalize(ctx, call);
}

template <typename T, typename Context>
void fusion::SkipLayerNormKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                                 const DenseTensor& scale, const DenseTensor& bias, float epsilon,
                                 int begin_norm_axis, DenseTensor* out) {
  static const Op op = FindOp("skip_layernorm");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, y, scale, bias}, {out});
  SkipLayerNormInferMeta(x, y, scale, bias, epsilon, begin_norm_axis, MetaOutput(out));
  scope.AllocOutputs();
  const norm::RowView rows(x, -1);
  norm::Normalize(ctx,
                  norm::AddedNorm<T>{norm::Kind::kLayer,
                                     rows.shape(),
                                     epsilon,
                                     {rows.In<T>(&x), rows.In<T>(&y)},
                                     {norm::AffineOf<T>(&scale, &bias), {}, rows.Out<T>(out)}});
}

template <typename T, typename Context>
void fusion::EmbeddingEltWiseLayerNormKernel(const Context& ctx,
                                             const std::vector<const DenseTensor*>& ids,
                                             const std::vector<const DenseTensor*>& embs,
                                             const DenseTensor& bias, const DenseTensor& scale,
                                             float epsilon, DenseTensor* out) {
  static const Op op = FindOp("fused_embedding_eltwise_layernorm");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {ids, embs, bias, scale}, {out});
  EmbeddingEltWiseLayerNormInferMeta(MetaInputs(ids), MetaInputs(embs), bias, scale, epsilon,
                                     MetaOutput(out));
  scope.AllocOutputs();
  const norm::RowView rows(*out, -1);
  const int64_t length = std::max<int64_t>(out->dims()[1], 1);
  norm::EmbeddedRows<T> source{static_cast<int>(embs.size()),
                               rows.shape().width,
                               ctx.data_fault_word(),
                               kps::Divider<uint64_t>(length),
                               kps::Divider<uint32_t>(std::min<int64_t>(length, INT32_MAX)),
                               rows.shape().rows};
  for (size_t t = 0; t < embs.size(); ++t) {
    source.tables[t] = {embs[t]->data<T>(), static_cast<const norm::IdWord*>(ids[t]->data()),
                        static_cast<uint64_t>(embs[t]->dims()[0]),
                        ids[t]->dtype() == DataType::INT64, ids[t]->dims()[0] != out->dims()[0]};
  }
  norm::Normalize(ctx, norm::EmbeddedNorm<T>{norm::Kind::kLayer,
                                             rows.shape(),
                                             epsilon,
                                             source,
                                             {norm::AffineOf<T>(&scale, &bias), rows.Out<T>(out)}});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(layer_norm, phi::LayerNormKernel, PHI_FLOAT_TYPES) {
  if (kernel_key.dtype() == phi::DataType::FLOAT64) return;
  kernel->OutputAt(1).SetDataType(phi::DataType::FLOAT32);
  kernel->OutputAt(2).SetDataType(phi::DataType::FLOAT32);
}
PHI_REGISTER_ON_EACH_BACKEND(skip_layernorm, phi::fusion::SkipLayerNormKernel, PHI_NORM_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(fused_embedding_eltwise_layernorm,
                             phi::fusion::EmbeddingEltWiseLayerNormKernel, PHI_NORM_TYPES) {
  kernel->InputAt(0).SetDataType(phi::DataType::INT64);
}
