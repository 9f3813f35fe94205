// Fused attention, forward only; see docs/ops/attention.md.
#pragma once

#include <cstdint>
#include <string>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void FlashAttnInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                                const MetaTensor& fixed_seed_offset, const MetaTensor& attn_mask,
                                float dropout, bool causal, bool return_softmax, bool is_test,
                                const std::string& rng_name, MetaTensor* out, MetaTensor* softmax,
                                MetaTensor* softmax_lse, MetaTensor* seed_offset);
PHI_API void FlashAttnUnpaddedInferMeta(
    const MetaTensor& q, const MetaTensor& k, const MetaTensor& v, const MetaTensor& cu_seqlens_q,
    const MetaTensor& cu_seqlens_k, const MetaTensor& fixed_seed_offset,
    const MetaTensor& attn_mask, int64_t max_seqlen_q, int64_t max_seqlen_k, float scale,
    float dropout, bool causal, bool return_softmax, bool is_test, const std::string& rng_name,
    MetaTensor* out, MetaTensor* softmax, MetaTensor* softmax_lse, MetaTensor* seed_offset);
PHI_API void FlashAttnWithOptionsInferMeta(const MetaTensor& q, const MetaTensor& k,
                                           const MetaTensor& v, const MetaTensor& fixed_seed_offset,
                                           const MetaTensor& attn_mask, float dropout, bool causal,
                                           bool return_softmax, bool is_test,
                                           const std::string& rng_name, float scale, int window,
                                           float soft_cap, MetaTensor* out, MetaTensor* softmax,
                                           MetaTensor* softmax_lse, MetaTensor* seed_offset);
PHI_API void FlashAttnUnpaddedWithOptionsInferMeta(
    const MetaTensor& q, const MetaTensor& k, const MetaTensor& v, const MetaTensor& cu_seqlens_q,
    const MetaTensor& cu_seqlens_k, const MetaTensor& fixed_seed_offset,
    const MetaTensor& attn_mask, int64_t max_seqlen_q, int64_t max_seqlen_k, float scale,
    float dropout, bool causal, bool return_softmax, bool is_test, const std::string& rng_name,
    int window, float soft_cap, MetaTensor* out, MetaTensor* softmax, MetaTensor* softmax_lse,
    MetaTensor* seed_offset);
PHI_API void MultiheadMatmulInferMeta(const MetaTensor& input, const MetaTensor& w,
                                      const MetaTensor& bias, const MetaTensor& bias_qk,
                                      bool transpose_q, bool transpose_k, bool transpose_v,
                                      float alpha, int head_number, MetaTensor* out);

// In these two, `softmax` and `seed_offset` belong to dropout, and are left as they are.
template <typename T, typename Context>
PHI_API void FlashAttnKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k,
                             const DenseTensor& v, const optional<DenseTensor>& fixed_seed_offset,
                             const optional<DenseTensor>& attn_mask, float dropout, bool causal,
                             bool return_softmax, bool is_test, const std::string& rng_name,
                             DenseTensor* out, DenseTensor* softmax, DenseTensor* softmax_lse,
                             DenseTensor* seed_offset);

template <typename T, typename Context>
PHI_API void FlashAttnUnpaddedKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k,
                                     const DenseTensor& v, const DenseTensor& cu_seqlens_q,
                                     const DenseTensor& cu_seqlens_k,
                                     const optional<DenseTensor>& fixed_seed_offset,
                                     const optional<DenseTensor>& attn_mask, int64_t max_seqlen_q,
                                     int64_t max_seqlen_k, float scale, float dropout, bool causal,
                                     bool return_softmax, bool is_test, const std::string& rng_name,
                                     DenseTensor* out, DenseTensor* softmax,
                                     DenseTensor* softmax_lse, DenseTensor* seed_offset);

// The same two, with the attributes that Paddle's lack.
template <typename T, typename Context>
PHI_API void FlashAttnWithOptionsKernel(const Context& ctx, const DenseTensor& q,
                                        const DenseTensor& k, const DenseTensor& v,
                                        const optional<DenseTensor>& fixed_seed_offset,
                                        const optional<DenseTensor>& attn_mask, float dropout,
                                        bool causal, bool return_softmax, bool is_test,
                                        const std::string& rng_name, float scale, int window,
                                        float soft_cap, DenseTensor* out, DenseTensor* softmax,
                                        DenseTensor* softmax_lse, DenseTensor* seed_offset);

template <typename T, typename Context>
PHI_API void FlashAttnUnpaddedWithOptionsKernel(
    const Context& ctx, const DenseTensor& q, const DenseTensor& k, const DenseTensor& v,
    const DenseTensor& cu_seqlens_q, const DenseTensor& cu_seqlens_k,
    const optional<DenseTensor>& fixed_seed_offset, const optional<DenseTensor>& attn_mask,
    int64_t max_seqlen_q, int64_t max_seqlen_k, float scale, float dropout, bool causal,
    bool return_softmax, bool is_test, const std::string& rng_name, int window, float soft_cap,
    DenseTensor* out, DenseTensor* softmax, DenseTensor* softmax_lse, DenseTensor* seed_offset);

namespace fusion {

template <typename T, typename Context>
PHI_API void MultiheadMatmulKernel(const Context& ctx, const DenseTensor& input,
                                   const DenseTensor& w, const DenseTensor& bias,
                                   const optional<DenseTensor>& bias_qk, bool transpose_q,
                                   bool transpose_k, bool transpose_v, float alpha, int head_number,
                                   DenseTensor* out);

}  // namespace fusion
}  // namespace phi
