// Attention over a paged cache, for any mix of prefill and decode; see docs/ops/paged-attention.md.
#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void PagedAttentionInferMeta(const MetaTensor& q, const MetaTensor& k_cache,
                                     const MetaTensor& v_cache, const MetaTensor& block_tables,
                                     const MetaTensor& cu_seqlens_q, const MetaTensor& seq_lens,
                                     const MetaTensor& sinks, const MetaTensor& k_scale,
                                     const MetaTensor& v_scale, float scale, bool causal,
                                     int window, float soft_cap, MetaTensor* out, MetaTensor* lse);

template <typename T, typename Context>
PHI_API void PagedAttentionKernel(const Context& ctx, const DenseTensor& q,
                                  const DenseTensor& k_cache, const DenseTensor& v_cache,
                                  const DenseTensor& block_tables, const DenseTensor& cu_seqlens_q,
                                  const DenseTensor& seq_lens, const optional<DenseTensor>& sinks,
                                  const optional<DenseTensor>& k_scale,
                                  const optional<DenseTensor>& v_scale, float scale, bool causal,
                                  int window, float soft_cap, DenseTensor* out, DenseTensor* lse);

}  // namespace phi
