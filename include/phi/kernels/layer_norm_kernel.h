// See docs/ops/norms.md. T is float, float16 or bfloat16 and, for LayerNormKernel, also double.
#pragma once

#include <vector>

#include "phi/common/optional.h"
#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void LayerNormInferMeta(const MetaTensor& x, const MetaTensor& scale,
                                const MetaTensor& bias, float epsilon, int begin_norm_axis,
                                MetaTensor* out, MetaTensor* mean, MetaTensor* variance);

PHI_API void SkipLayerNormInferMeta(const MetaTensor& x, const MetaTensor& y,
                                    const MetaTensor& scale, const MetaTensor& bias, float epsilon,
                                    int begin_norm_axis, MetaTensor* out);

PHI_API void EmbeddingEltWiseLayerNormInferMeta(const std::vector<const MetaTensor*>& ids,
                                                const std::vector<const MetaTensor*>& embs,
                                                const MetaTensor& bias, const MetaTensor& scale,
                                                float epsilon, MetaTensor* out);

template <typename T, typename Context>
PHI_API void LayerNormKernel(const Context& ctx, const DenseTensor& x,
                             const optional<DenseTensor>& scale, const optional<DenseTensor>& bias,
                             float epsilon, int begin_norm_axis, DenseTensor* out,
                             DenseTensor* mean, DenseTensor* variance);

namespace fusion {

// Of x + y, over the last axis, which begin_norm_axis must name.
template <typename T, typename Context>
PHI_API void SkipLayerNormKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                                 const DenseTensor& scale, const DenseTensor& bias, float epsilon,
                                 int begin_norm_axis, DenseTensor* out);

// Of each token's sum of embeddings. Here the bias comes before the scale.
template <typename T, typename Context>
PHI_API void EmbeddingEltWiseLayerNormKernel(const Context& ctx,
                                             const std::vector<const DenseTensor*>& ids,
                                             const std::vector<const DenseTensor*>& embs,
                                             const DenseTensor& bias, const DenseTensor& scale,
                                             float epsilon, DenseTensor* out);

}  // namespace fusion
}  // namespace phi
