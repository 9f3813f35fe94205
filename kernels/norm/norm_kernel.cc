// The norm ops. Each describes its call to funcs::norm::Normalize: what to load, whether to
// subtract the mean, and what to store. funcs/norm/row_norm.h has the kernel that they share.
#include <algorithm>

#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/norm/normalize.h"
#include "phi/funcs/rank_reduce.h"
#include "phi/kernels/fused_norm_kernel.h"
#include "phi/kernels/layer_norm_kernel.h"

namespace phi {
namespace {

namespace norm = funcs::norm;
using norm::Kind;

// In these helpers, an absent tensor gives null.

// x, and tensors of its shape, as rows that begin at an axis.
class RowView {
 public:
  RowView(const DenseTensor& x, int begin_norm_axis)
      : axis_(begin_norm_axis < 0 ? begin_norm_axis + x.dims().size() : begin_norm_axis),
        shape_{product(slice_ddim(x.dims(), 0, axis_)),
               product(slice_ddim(x.dims(), axis_, x.dims().size()))} {}

  const funcs::RowShape& shape() const { return shape_; }

  template <typename T>
  funcs::Rows<const T> In(const DenseTensor* tensor) const {
    if (tensor == nullptr) return {};
    return {tensor->data<T>(), LayoutOf(*tensor)};
  }

  // T need only have the size of the tensor's elements.
  template <typename T>
  funcs::Rows<T> Out(DenseTensor* tensor) const {
    if (tensor == nullptr) return {};
    return {static_cast<T*>(tensor->data()), LayoutOf(*tensor)};
  }

 private:
  funcs::RowLayout LayoutOf(const DenseTensor& tensor) const {
    return funcs::RowLayout::Of(tensor.meta(), axis_).value_or(funcs::RowLayout{});
  }

  int axis_;
  funcs::RowShape shape_;
};

template <typename T>
norm::Affine<T> AffineOf(const DenseTensor* weight, const DenseTensor* bias) {
  norm::Affine<T> affine;
  if (weight != nullptr) affine.weight = {weight->data(), weight->dtype()};
  if (bias != nullptr) affine.shift = {bias->data(), bias->dtype()};
  return affine;
}

template <typename T>
T* DataOf(DenseTensor* tensor) {
  return tensor ? tensor->data<T>() : nullptr;
}

// The norm of x + residual, into `out`.
template <typename T>
norm::ResidualNorm<T> NormOf(Kind kind, const RowView& rows, float epsilon, const DenseTensor& x,
                             const DenseTensor* residual, const norm::Affine<T>& affine,
                             DenseTensor* out) {
  norm::ResidualNorm<T> call{
      kind, rows.shape(), epsilon, {rows.In<T>(&x), rows.In<T>(residual)}, {affine}};
  if (out->dtype() == x.dtype()) {
    call.epilogue.out = rows.Out<T>(out);
  } else {
    call.epilogue.quantized = rows.Out<int8_t>(out);
  }
  return call;
}

// What the fused ops add: a bias, and a sum that is rounded to T and may be stored.
template <typename T>
void FuseSum(const DenseTensor* bias, const funcs::Rows<T>& sums, norm::ResidualNorm<T>* call) {
  call->loader.bias = bias ? bias->data<T>() : nullptr;
  call->loader.rounds_sum = bias != nullptr || call->loader.residual.data != nullptr;
  call->epilogue.sums = sums;
}

norm::Quantizer FixedScale(const DenseTensor& out, float scale, int round_type, float max_bound,
                           float min_bound) {
  return {out.dtype(), round_type == 1, max_bound * scale, min_bound, max_bound};
}

}  // namespace

template <typename T, typename Context>
void LayerNormKernel(const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& scale,
                     const optional<DenseTensor>& bias, float epsilon, int begin_norm_axis,
                     DenseTensor* out, DenseTensor* mean, DenseTensor* variance) {
  PHI_OPEN_KERNEL(layer_norm, T, LayerNormInferMeta, ctx, x, scale, bias, epsilon, begin_norm_axis,
                  out, mean, variance);
  auto call = NormOf<T>(Kind::kLayer, {x, begin_norm_axis}, epsilon, x, nullptr,
                        AffineOf<T>(scale.get_ptr(), bias.get_ptr()), out);
  call.epilogue.means = DataOf<numeric::Wide<T>>(mean);
  call.epilogue.variances = DataOf<numeric::Wide<T>>(variance);
  norm::Normalize(ctx, call);
}

template <typename T, typename Context>
void fusion::SkipLayerNormKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                                 const DenseTensor& scale, const DenseTensor& bias, float epsilon,
                                 int begin_norm_axis, DenseTensor* out) {
  PHI_OPEN_KERNEL(skip_layernorm, T, SkipLayerNormInferMeta, ctx, x, y, scale, bias, epsilon,
                  begin_norm_axis, out);
  norm::Normalize(
      ctx, NormOf<T>(Kind::kLayer, {x, -1}, epsilon, x, &y, AffineOf<T>(&scale, &bias), out));
}

template <typename T, typename Context>
void fusion::FusedLayerNormKernel(
    const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& bias,
    const optional<DenseTensor>& residual, const optional<DenseTensor>& norm_weight,
    const optional<DenseTensor>& norm_bias, float epsilon, float residual_alpha,
    int begin_norm_axis, float quant_scale, int quant_round_type, float quant_max_bound,
    float quant_min_bound, DenseTensor* out, DenseTensor* residual_out, DenseTensor* mean,
    DenseTensor* variance) {
  const bool only_sums = residual && !norm_weight && !norm_bias;
  if (only_sums) mean = variance = nullptr;
  if (only_sums || !residual) residual_out = nullptr;
  PHI_OPEN_KERNEL(fused_bias_residual_layernorm, T, FusedLayerNormInferMeta, ctx, x, bias, residual,
                  norm_weight, norm_bias, epsilon, residual_alpha, begin_norm_axis, quant_scale,
                  quant_round_type, quant_max_bound, quant_min_bound, out, residual_out, mean,
                  variance);
  const RowView rows(x, begin_norm_axis);
  auto call = NormOf<T>(Kind::kLayer, rows, epsilon, x, residual.get_ptr(),
                        AffineOf<T>(norm_weight.get_ptr(), norm_bias.get_ptr()), out);
  FuseSum(bias.get_ptr(), rows.Out<T>(only_sums ? out : residual_out), &call);
  call.loader.alpha = residual_alpha;
  call.epilogue.only_sums = only_sums;
  call.epilogue.quantizer =
      FixedScale(*out, quant_scale, quant_round_type, quant_max_bound, quant_min_bound);
  call.epilogue.means = DataOf<float>(mean);
  call.epilogue.variances = DataOf<float>(variance);
  norm::Normalize(ctx, call);
}

template <typename T, typename Context>
void RmsNormKernel(const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& bias,
                   const optional<DenseTensor>& residual, const DenseTensor& norm_weight,
                   const optional<DenseTensor>& norm_bias, float epsilon, int begin_norm_axis,
                   float quant_scale, int quant_round_type, float quant_max_bound,
                   float quant_min_bound, DenseTensor* out, DenseTensor* residual_out,
                   DenseTensor* inv_var) {
  if (!residual) residual_out = nullptr;
  PHI_OPEN_KERNEL(rms_norm, T, RmsNormInferMeta, ctx, x, bias, residual, norm_weight, norm_bias,
                  epsilon, begin_norm_axis, quant_scale, quant_round_type, quant_max_bound,
                  quant_min_bound, out, residual_out, inv_var);
  const RowView rows(x, begin_norm_axis);
  auto call = NormOf<T>(Kind::kRms, rows, epsilon, x, residual.get_ptr(),
                        AffineOf<T>(&norm_weight, norm_bias.get_ptr()), out);
  FuseSum(bias.get_ptr(), rows.Out<T>(residual_out), &call);
  call.epilogue.quantizer =
      FixedScale(*out, quant_scale, quant_round_type, quant_max_bound, quant_min_bound);
  call.epilogue.inverse_deviations = DataOf<float>(inv_var);
  norm::Normalize(ctx, call);
}

template <typename T, typename Context>
void RmsNormDynamicQuantKernel(const Context& ctx, const DenseTensor& x,
                               const optional<DenseTensor>& residual,
                               const DenseTensor& norm_weight, float epsilon, DataType out_dtype,
                               DenseTensor* out, DenseTensor* scale, DenseTensor* residual_out) {
  if (!residual) residual_out = nullptr;
  PHI_OPEN_KERNEL(rms_norm_dynamic_quant, T, RmsNormDynamicQuantInferMeta, ctx, x, residual,
                  norm_weight, epsilon, out_dtype, out, scale, residual_out);
  const RowView rows(x, -1);
  auto call = NormOf<T>(Kind::kRms, rows, epsilon, x, residual.get_ptr(),
                        AffineOf<T>(&norm_weight, nullptr), out);
  FuseSum(nullptr, rows.Out<T>(residual_out), &call);
  call.epilogue.quantizer = norm::Quantizer::Symmetric(out_dtype);
  call.epilogue.row_scales = scale->data<float>();
  norm::Normalize(ctx, call);
}

template <typename T, typename Context>
void AllReduceRmsNormKernel(const Context& ctx, const DenseTensor& x,
                            const optional<DenseTensor>& residual, const DenseTensor& norm_weight,
                            float epsilon, DenseTensor* out, DenseTensor* residual_out) {
  if (!residual) residual_out = nullptr;
  funcs::RankExchange exchange(ctx, "all_reduce_rms_norm", x);
  PHI_OPEN_KERNEL(all_reduce_rms_norm, T, AllReduceRmsNormInferMeta, ctx, x, residual, norm_weight,
                  epsilon, out, residual_out);
  if (x.numel() == 0) return;
  const RowView rows(x, -1);
  auto call = NormOf<T>(Kind::kRms, rows, epsilon, *out, residual.get_ptr(),
                        AffineOf<T>(&norm_weight, nullptr), out);
  FuseSum(nullptr, rows.Out<T>(residual_out), &call);
  if (exchange.is_in_parts()) {
    funcs::ReduceOverRanks(ctx, exchange, kRedSum, x.data<T>(), out->data<T>());
    return norm::Normalize(ctx, call);
  }
  const funcs::RankCopies copies = exchange.Collect(x.data());
  call.loader.x.data = static_cast<const T*>(copies.first);
  norm::Normalize(
      ctx,
      norm::RankSumNorm<T>{
          call.kind, call.shape, epsilon, {call.loader, copies.count, x.numel()}, call.epilogue});
}

template <typename T, typename Context>
void fusion::EmbeddingEltWiseLayerNormKernel(const Context& ctx,
                                             const std::vector<const DenseTensor*>& ids,
                                             const std::vector<const DenseTensor*>& embs,
                                             const DenseTensor& bias, const DenseTensor& scale,
                                             float epsilon, DenseTensor* out) {
  PHI_OPEN_KERNEL(fused_embedding_eltwise_layernorm, T, EmbeddingEltWiseLayerNormInferMeta, ctx,
                  ids, embs, bias, scale, epsilon, out);
  const RowView rows(*out, -1);
  const int64_t length = std::max<int64_t>(out->dims()[1], 1);
  norm::EmbeddingLoader<T> loader{static_cast<int>(embs.size()),
                                  rows.shape().width,
                                  ctx.data_fault_word(),
                                  kps::Divider<uint64_t>(length),
                                  kps::Divider<uint32_t>(std::min<int64_t>(length, INT32_MAX)),
                                  rows.shape().rows};
  for (size_t t = 0; t < embs.size(); ++t) {
    loader.tables[t] = {embs[t]->data<T>(), static_cast<const norm::IdWord*>(ids[t]->data()),
                        static_cast<uint64_t>(embs[t]->dims()[0]),
                        ids[t]->dtype() == DataType::INT64, ids[t]->dims()[0] != out->dims()[0]};
  }
  norm::Normalize(ctx, norm::EmbeddingNorm<T>{Kind::kLayer,
                                              rows.shape(),
                                              epsilon,
                                              loader,
                                              {AffineOf<T>(&scale, &bias), rows.Out<T>(out)}});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(layer_norm, phi::LayerNormKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(skip_layernorm, phi::fusion::SkipLayerNormKernel, PHI_NORM_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(fused_bias_residual_layernorm, phi::fusion::FusedLayerNormKernel,
                             PHI_NORM_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(rms_norm, phi::RmsNormKernel, PHI_NORM_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(rms_norm_dynamic_quant, phi::RmsNormDynamicQuantKernel,
                             PHI_NORM_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(all_reduce_rms_norm, phi::AllReduceRmsNormKernel, PHI_NORM_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(fused_embedding_eltwise_layernorm,
                             phi::fusion::EmbeddingEltWiseLayerNormKernel, PHI_NORM_TYPES) {}
