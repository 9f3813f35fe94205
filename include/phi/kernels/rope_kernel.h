// Rotary position embedding, alone or on the way into a paged cache; see docs/ops/rope.md.
#pragma once

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void RopeCacheAppendInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                                      const MetaTensor& positions, const MetaTensor& cos_sin,
                                      const MetaTensor& slots, const MetaTensor& k_cache,
                                      const MetaTensor& v_cache, const MetaTensor& q_weight,
                                      const MetaTensor& k_weight, const MetaTensor& k_scale,
                                      const MetaTensor& v_scale, float epsilon, bool interleaved,
                                      MetaTensor* q_out, MetaTensor* k_cache_out,
                                      MetaTensor* v_cache_out);
PHI_API void FusedRopeInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                                const MetaTensor& sin, const MetaTensor& cos,
                                const MetaTensor& position_ids, bool use_neox_rotary_style,
                                bool time_major, float rotary_emb_base, MetaTensor* out_q,
                                MetaTensor* out_k, MetaTensor* out_v);

template <typename T, typename Context>
PHI_API void RopeCacheAppendKernel(
    const Context& ctx, const DenseTensor& q, const DenseTensor& k, const DenseTensor& v,
    const DenseTensor& positions, const optional<DenseTensor>& cos_sin, const DenseTensor& slots,
    const DenseTensor& k_cache, const DenseTensor& v_cache, const optional<DenseTensor>& q_weight,
    const optional<DenseTensor>& k_weight, const optional<DenseTensor>& k_scale,
    const optional<DenseTensor>& v_scale, float epsilon, bool interleaved, DenseTensor* q_out,
    DenseTensor* k_cache_out, DenseTensor* v_cache_out);

namespace fusion {

template <typename T, typename Context>
PHI_API void FusedRopeKernel(const Context& ctx, const DenseTensor& q,
                             const optional<DenseTensor>& k, const optional<DenseTensor>& v,
                             const optional<DenseTensor>& sin, const optional<DenseTensor>& cos,
                             const optional<DenseTensor>& position_ids, bool use_neox_rotary_style,
                             bool time_major, float rotary_emb_base, DenseTensor* out_q,
                             DenseTensor* out_k, DenseTensor* out_v);

}  // namespace fusion
}  // namespace phi
