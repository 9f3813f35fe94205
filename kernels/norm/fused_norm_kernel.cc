#include "phi/kernels/fused_norm_kernel.h"

#include "kernels/norm/norm_tensors.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"

namespace phi {
namespace {

// What the three ops share. `out` is quantised if it does not have x's dtype.
template <typename T>
norm::AddedNorm<T> CallFor(norm::Kind kind, const norm::RowView& rows, float epsilon,
                           const DenseTensor& x, const DenseTensor* bias,
                           const DenseTensor* residual, const norm::Affine<T>& affine,
                           const norm::Quantizer& quantizer, DenseTensor* out,
                           DenseTensor* residual_out) {
  norm::AddedNorm<T> call{kind,
                          rows.shape(),
                          epsilon,
                          {rows.In<T>(&x), rows.In<T>(residual), bias ? bias->data<T>() : nullptr},
                          {affine, rows.Out<T>(residual_out)}};
  call.source.rounds_sum = bias != nullptr || residual != nullptr;
  if (out->dtype() == x.dtype()) {
    call.sink.out = rows.Out<T>(out);
  } else {
    call.sink.quantized = rows.Out<int8_t>(out);
    call.sink.quantizer = quantizer;
  }
  return call;
}

void DescribeSlots(Kernel* kernel, std::initializer_list<int> float32_outputs) {
  kernel->OutputAt(0).SetDataType(DataType::UNDEFINED);
  for (const int output : float32_outputs) kernel->OutputAt(output).SetDataType(DataType::FLOAT32);
}

}  // namespace

template <typename T, typename Context>
void fusion::FusedLayerNormKernel(
    const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& bias,
    const optional<DenseTensor>& residual, const optional<DenseTensor>& norm_weight,
    const optional<DenseTensor>& norm_bias, float epsilon, float residual_alpha,
    int begin_norm_axis, float quant_scale, int quant_round_type, float quant_max_bound,
    float quant_min_bound, DenseTensor* out, DenseTensor* residual_out, DenseTensor* mean,
    DenseTensor* variance) {
  static const Op op = FindOp("fused_bias_residual_layernorm");
  const bool only_sums = residual && !norm_weight && !norm_bias;
  if (only_sums) mean = variance = nullptr;
  if (only_sums || !residual) residual_out = nullptr;
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, bias, residual, norm_weight, norm_bias},
                      {out, residual_out, mean, variance});
  FusedLayerNormInferMeta(x, bias, residual, norm_weight, norm_bias, epsilon, residual_alpha,
                          begin_norm_axis, quant_scale, quant_round_type, quant_max_bound,
                          quant_min_bound, MetaOutput(out), MetaOutput(residual_out),
                          MetaOutput(mean), MetaOutput(variance));
  scope.AllocOutputs();
  auto call =
      CallFor<T>(norm::Kind::kLayer, {x, begin_norm_axis}, epsilon, x, bias.get_ptr(),
                 residual.get_ptr(), norm::AffineOf<T>(norm_weight.get_ptr(), norm_bias.get_ptr()),
                 {out->dtype(), quant_round_type == 1, quant_max_bound * quant_scale,
                  quant_min_bound, quant_max_bound},
                 out, only_sums ? out : residual_out);
  call.source.alpha = residual_alpha;
  call.sink.only_sums = only_sums;
  call.sink.means = norm::DataOf<float>(mean);
  call.sink.variances = norm::DataOf<float>(variance);
  norm::Normalize(ctx, call);
}

template <typename T, typename Context>
void RmsNormKernel(const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& bias,
                   const optional<DenseTensor>& residual, const DenseTensor& norm_weight,
                   const optional<DenseTensor>& norm_bias, float epsilon, int begin_norm_axis,
                   float quant_scale, int quant_round_type, float quant_max_bound,
                   float quant_min_bound, DenseTensor* out, DenseTensor* residual_out,
                   DenseTensor* inv_var) {
  static const Op op = FindOp("rms_norm");
  if (!residual) residual_out = nullptr;
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, bias, residual, norm_weight, norm_bias},
                      {out, residual_out, inv_var});
  RmsNormInferMeta(x, bias, residual, norm_weight, norm_bias, epsilon, begin_norm_axis, quant_scale,
                   quant_round_type, quant_max_bound, quant_min_bound, MetaOutput(out),
                   MetaOutput(residual_out), MetaOutput(inv_var));
  scope.AllocOutputs();
  auto call = CallFor<T>(norm::Kind::kRms, {x, begin_norm_axis}, epsilon, x, bias.get_ptr(),
                         residual.get_ptr(), norm::AffineOf<T>(&norm_weight, norm_bias.get_ptr()),
                         {out->dtype(), quant_round_type == 1, quant_max_bound * quant_scale,
                          quant_min_bound, quant_max_bound},
                         out, residual_out);
  call.sink.inverse_deviations = norm::DataOf<float>(inv_var);
  norm::Normalize(ctx, call);
}

template <typename T, typename Context>
void RmsNormDynamicQuantKernel(const Context& ctx, const DenseTensor& x,
                               const optional<DenseTensor>& residual,
                               const DenseTensor& norm_weight, float epsilon, DataType out_dtype,
                               DenseTensor* out, DenseTensor* scale, DenseTensor* residual_out) {
  static const Op op = FindOp("rms_norm_dynamic_quant");
  if (!residual) residual_out = nullptr;
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, residual, norm_weight},
                      {out, scale, residual_out});
  RmsNormDynamicQuantInferMeta(x, residual, norm_weight, epsilon, out_dtype, MetaOutput(out),
                               MetaOutput(scale), MetaOutput(residual_out));
  scope.AllocOutputs();
  const float bound = out_dtype == DataType::INT8 ? 127 : 448;
  auto call = CallFor<T>(norm::Kind::kRms, {x, -1}, epsilon, x, nullptr, residual.get_ptr(),
                         norm::AffineOf<T>(&norm_weight, nullptr),
                         {out_dtype, false, 0, -bound, bound}, out, residual_out);
  call.sink.row_scales = scale->data<float>();
  norm::Normalize(ctx, call);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(fused_bias_residual_layernorm, phi::fusion::FusedLayerNormKernel,
                             PHI_NORM_TYPES) {
  phi::DescribeSlots(kernel, {2, 3});
}
PHI_REGISTER_ON_EACH_BACKEND(rms_norm, phi::RmsNormKernel, PHI_NORM_TYPES) {
  phi::DescribeSlots(kernel, {2});
}
PHI_REGISTER_ON_EACH_BACKEND(rms_norm_dynamic_quant, phi::RmsNormDynamicQuantKernel,
                             PHI_NORM_TYPES) {
  phi::DescribeSlots(kernel, {1});
}
