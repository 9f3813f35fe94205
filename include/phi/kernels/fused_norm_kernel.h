// Norms with a bias and a residual before them and quantisation after; see docs/ops/norms.md.
// T is float, float16 or bfloat16.
#pragma once

#include "phi/common/optional.h"
#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void FusedLayerNormInferMeta(const MetaTensor& x, const MetaTensor& bias,
                                     const MetaTensor& residual, const MetaTensor& norm_weight,
                                     const MetaTensor& norm_bias, float epsilon,
                                     float residual_alpha, int begin_norm_axis, float quant_scale,
                                     int quant_round_type, float quant_max_bound,
                                     float quant_min_bound, MetaTensor* out,
                                     MetaTensor* residual_out, MetaTensor* mean,
                                     MetaTensor* variance);

PHI_API void RmsNormInferMeta(const MetaTensor& x, const MetaTensor& bias,
                              const MetaTensor& residual, const MetaTensor& norm_weight,
                              const MetaTensor& norm_bias, float epsilon, int begin_norm_axis,
                              float quant_scale, int quant_round_type, float quant_max_bound,
                              float quant_min_bound, MetaTensor* out, MetaTensor* residual_out,
                              MetaTensor* inv_var);

PHI_API void RmsNormDynamicQuantInferMeta(const MetaTensor& x, const MetaTensor& residual,
                                          const MetaTensor& norm_weight, float epsilon,
                                          DataType out_dtype, MetaTensor* out, MetaTensor* scale,
                                          MetaTensor* residual_out);

PHI_API void AllReduceRmsNormInferMeta(const MetaTensor& x, const MetaTensor& residual,
                                       const MetaTensor& norm_weight, float epsilon,
                                       MetaTensor* out, MetaTensor* residual_out);

namespace fusion {

template <typename T, typename Context>
PHI_API void FusedLayerNormKernel(
    const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& bias,
    const optional<DenseTensor>& residual, const optional<DenseTensor>& norm_weight,
    const optional<DenseTensor>& norm_bias, float epsilon, float residual_alpha,
    int begin_norm_axis, float quant_scale, int quant_round_type, float quant_max_bound,
    float quant_min_bound, DenseTensor* out, DenseTensor* residual_out, DenseTensor* mean,
    DenseTensor* variance);

}  // namespace fusion

template <typename T, typename Context>
PHI_API void RmsNormKernel(const Context& ctx, const DenseTensor& x,
                           const optional<DenseTensor>& bias, const optional<DenseTensor>& residual,
                           const DenseTensor& norm_weight, const optional<DenseTensor>& norm_bias,
                           float epsilon, int begin_norm_axis, float quant_scale,
                           int quant_round_type, float quant_max_bound, float quant_min_bound,
                           DenseTensor* out, DenseTensor* residual_out, DenseTensor* inv_var);

// Over the last axis, with a scale for each row such that out * scale is the normalised row.
template <typename T, typename Context>
PHI_API void RmsNormDynamicQuantKernel(const Context& ctx, const DenseTensor& x,
                                       const optional<DenseTensor>& residual,
                                       const DenseTensor& norm_weight, float epsilon,
                                       DataType out_dtype, DenseTensor* out, DenseTensor* scale,
                                       DenseTensor* residual_out);

// Over the last axis, of the sum of all ranks' x; see docs/ops/collectives.md.
template <typename T, typename Context>
PHI_API void AllReduceRmsNormKernel(const Context& ctx, const DenseTensor& x,
                                    const optional<DenseTensor>& residual,
                                    const DenseTensor& norm_weight, float epsilon, DenseTensor* out,
                                    DenseTensor* residual_out);

}  // namespace phi
