// The three attention ops. Each describes its tensors as a Problem (attention.h) and calls Attend.
//
//   attention_cpu.cc    The CPU's Attend, a query at a time.
//   attention_gpu.cuh   The GPU's, which picks one of three kernels:
//   hopper/kernel.cuh   TMA and wgmma, for 16-bit floats. Its header draws the pipeline.
//   portable/kernel.cuh cp.async and mma.sync, for sm_80 and later, and for float32.
//   as_paged.h          paged_attention's, for few queries, large heads, windows and soft caps.
//   common/             What they share: the jobs, the bias and masks, and the online softmax.
#include "phi/kernels/attention_kernel.h"

#include <cmath>

#include "kernels/attention/flash_call.h"
#include "phi/core/op_scope.h"
#include "phi/core/short_form.h"
#include "phi/funcs/matrix_product.h"
#include "phi/funcs/narrow_indices.h"

namespace phi {

template <typename T, typename Context>
void FlashAttnWithOptionsKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k,
                                const DenseTensor& v,
                                const optional<DenseTensor>& fixed_seed_offset,
                                const optional<DenseTensor>& attn_mask, float dropout, bool causal,
                                bool return_softmax, bool is_test, const std::string& rng_name,
                                float scale, int window, float soft_cap, DenseTensor* out,
                                DenseTensor* softmax, DenseTensor* softmax_lse,
                                DenseTensor* seed_offset) {
  softmax = seed_offset = nullptr;  // they are never produced
  PHI_OPEN_KERNEL(flash_attn, T, FlashAttnWithOptionsInferMeta, ctx, q, k, v, fixed_seed_offset,
                  attn_mask, dropout, causal, return_softmax, is_test, rng_name, scale, window,
                  soft_cap, out, softmax, softmax_lse, seed_offset);
  if (q.numel() == 0) return;
  if (scale == 0) scale = static_cast<float>(1 / std::sqrt(q.dims()[3]));
  attention::FlashCall<T>(q, k, attn_mask.get_ptr(), window, soft_cap)
      .Run(ctx, v, scale, causal, out, softmax_lse);
}

template <typename T, typename Context>
void FlashAttnKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k,
                     const DenseTensor& v, const optional<DenseTensor>& fixed_seed_offset,
                     const optional<DenseTensor>& attn_mask, float dropout, bool causal,
                     bool return_softmax, bool is_test, const std::string& rng_name,
                     DenseTensor* out, DenseTensor* softmax, DenseTensor* softmax_lse,
                     DenseTensor* seed_offset) {
  FlashAttnWithOptionsKernel<T>(ctx, q, k, v, fixed_seed_offset, attn_mask, dropout, causal,
                                return_softmax, is_test, rng_name, 0, 0, 0, out, softmax,
                                softmax_lse, seed_offset);
}

template <typename T, typename Context>
void FlashAttnUnpaddedWithOptionsKernel(
    const Context& ctx, const DenseTensor& q, const DenseTensor& k, const DenseTensor& v,
    const DenseTensor& cu_seqlens_q, const DenseTensor& cu_seqlens_k,
    const optional<DenseTensor>& fixed_seed_offset, const optional<DenseTensor>& attn_mask,
    int64_t max_seqlen_q, int64_t max_seqlen_k, float scale, float dropout, bool causal,
    bool return_softmax, bool is_test, const std::string& rng_name, int window, float soft_cap,
    DenseTensor* out, DenseTensor* softmax, DenseTensor* softmax_lse, DenseTensor* seed_offset) {
  softmax = seed_offset = nullptr;  // they are never produced
  PHI_OPEN_KERNEL(flash_attn_unpadded, T, FlashAttnUnpaddedWithOptionsInferMeta, ctx, q, k, v,
                  cu_seqlens_q, cu_seqlens_k, fixed_seed_offset, attn_mask, max_seqlen_q,
                  max_seqlen_k, scale, dropout, causal, return_softmax, is_test, rng_name, window,
                  soft_cap, out, softmax, softmax_lse, seed_offset);
  attention::FlashCall<T> call(q, k, attn_mask.get_ptr(), window, soft_cap);
  call.SetOffsets(cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k);
  if (funcs::NarrowingBytes({&cu_seqlens_q, &cu_seqlens_k}) == 0)
    return call.Run(ctx, v, scale, causal, out, softmax_lse);

  const funcs::NarrowedIndices narrow(ctx, {&cu_seqlens_q, &cu_seqlens_k}, call.ScratchBytes(ctx));
  call.SetOffsets(narrow[0], narrow[1], max_seqlen_q, max_seqlen_k);
  call.Run(narrow.rest(), v, scale, causal, out, softmax_lse);
}

template <typename T, typename Context>
void FlashAttnUnpaddedKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k,
                             const DenseTensor& v, const DenseTensor& cu_seqlens_q,
                             const DenseTensor& cu_seqlens_k,
                             const optional<DenseTensor>& fixed_seed_offset,
                             const optional<DenseTensor>& attn_mask, int64_t max_seqlen_q,
                             int64_t max_seqlen_k, float scale, float dropout, bool causal,
                             bool return_softmax, bool is_test, const std::string& rng_name,
                             DenseTensor* out, DenseTensor* softmax, DenseTensor* softmax_lse,
                             DenseTensor* seed_offset) {
  FlashAttnUnpaddedWithOptionsKernel<T>(ctx, q, k, v, cu_seqlens_q, cu_seqlens_k, fixed_seed_offset,
                                        attn_mask, max_seqlen_q, max_seqlen_k, scale, dropout,
                                        causal, return_softmax, is_test, rng_name, 0, 0, out,
                                        softmax, softmax_lse, seed_offset);
}

template <typename T, typename Context>
void fusion::MultiheadMatmulKernel(const Context& ctx, const DenseTensor& input,
                                   const DenseTensor& w, const DenseTensor& bias,
                                   const optional<DenseTensor>& bias_qk, bool transpose_q,
                                   bool transpose_k, bool transpose_v, float alpha, int head_number,
                                   DenseTensor* out) {
  PHI_OPEN_KERNEL(multihead_matmul, T, MultiheadMatmulInferMeta, ctx, input, w, bias, bias_qk,
                  transpose_q, transpose_k, transpose_v, alpha, head_number, out);
  if (out->numel() == 0) return;

  const int64_t batch = input.dims()[0], length = input.dims()[1], width = w.dims()[2];
  const size_t qkv_bytes = attention::ProjectionBytes(batch * length, width, kDataTypeOf<T>);
  const size_t product_bytes = funcs::MultiplyScratchBytes(ctx);
  const Allocator::AllocationPtr scratch = ctx.AllocScratch(qkv_bytes + product_bytes);
  T* qkv = static_cast<T*>(scratch->ptr());
  Context with_the_rest = ctx;
  with_the_rest.SetWorkspace(static_cast<char*>(scratch->ptr()) + qkv_bytes, product_bytes);
  funcs::Multiply(with_the_rest, {kDataTypeOf<T>,
                                  batch * length,
                                  3 * width,
                                  input.dims()[2],
                                  {input.data()},
                                  {w.data()},
                                  qkv,
                                  bias.data()});

  attention::Problem<T> p{};
  p.batch = static_cast<int>(batch);
  p.heads = head_number;
  p.heads_per_key_head = 1;
  p.head_size = static_cast<int>(width / head_number);
  p.queries = p.keys = {static_cast<int>(length)};
  p.q = p.k = p.v = {qkv, length * 3 * width, 3 * width, p.head_size};
  p.k.data += width;
  p.v.data += 2 * width;
  p.out = {out->data<T>(), attention::StrideFromEnd(*out, 3), attention::StrideFromEnd(*out, 2),
           p.head_size};
  p.bias = attention::BiasOf<T>(bias_qk.get_ptr());
  p.scale = static_cast<float>(static_cast<T>(alpha));
  attention::Attend(ctx, p);
}

}  // namespace phi

PHI_REGISTER_WITH_SHORT_FORM(flash_attn, phi::FlashAttnWithOptionsKernel, phi::FlashAttnKernel,
                             PHI_ATTENTION_TYPES);
PHI_REGISTER_WITH_SHORT_FORM(flash_attn_unpadded, phi::FlashAttnUnpaddedWithOptionsKernel,
                             phi::FlashAttnUnpaddedKernel, PHI_ATTENTION_TYPES);
PHI_REGISTER_ON_EACH_BACKEND(multihead_matmul, phi::fusion::MultiheadMatmulKernel,
                             PHI_ATTENTION_TYPES) {}
