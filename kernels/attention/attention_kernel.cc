// The three attention ops. Each describes its tensors as a Problem (attention.h) and calls Attend.
//
//   attention_cpu.cc    The CPU's Attend, a query at a time.
//   attention_gpu.cuh   The GPU's, which picks one of two kernels:
//   hopper/kernel.cuh   TMA and wgmma, for 16-bit floats. Its header draws the pipeline.
//   portable/kernel.cuh cp.async and mma.sync, for sm_80 and later, and for float32.
//   common/             What both share: the jobs, the bias and masks, and the online softmax.
#include "phi/kernels/attention_kernel.h"

#include <algorithm>
#include <cmath>

#include "kernels/attention/attention.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/matrix_product.h"

namespace phi {
namespace {

using attention::Problem;

// Counted from the last axis, and 0 for one that is missing or has a single element.
int64_t StrideFromEnd(const DenseTensor& tensor, int back) {
  const int axis = tensor.dims().size() - back;
  return axis < 0 || tensor.dims()[axis] == 1 ? 0 : tensor.strides()[axis];
}

template <typename T>
attention::Heads<T> HeadsOf(T* data, const DenseTensor& tensor) {
  return {data, StrideFromEnd(tensor, 4), StrideFromEnd(tensor, 3), StrideFromEnd(tensor, 2)};
}

template <typename T>
attention::Bias<T> BiasOf(const optional<DenseTensor>& bias) {
  if (!bias || bias->numel() == 0) return {};
  return {bias->data<T>(), StrideFromEnd(*bias, 4), StrideFromEnd(*bias, 3),
          StrideFromEnd(*bias, 2), static_cast<int>(StrideFromEnd(*bias, 1))};
}

// All but the batch, the sequences and the scale.
template <typename T>
Problem<T> FlashProblem(const DenseTensor& q, const DenseTensor& k, const DenseTensor& v,
                        const optional<DenseTensor>& attn_mask, bool causal, DenseTensor* out,
                        DenseTensor* softmax_lse) {
  const int head_axis = q.dims().size() - 2;
  Problem<T> p{};
  p.heads = static_cast<int>(q.dims()[head_axis]);
  p.heads_per_key_head = static_cast<int>(p.heads / k.dims()[head_axis]);
  p.head_size = static_cast<int>(q.dims()[head_axis + 1]);
  p.q = HeadsOf(q.data<T>(), q);
  p.k = HeadsOf(k.data<T>(), k);
  p.v = HeadsOf(v.data<T>(), v);
  p.out = HeadsOf(out->data<T>(), *out);
  p.bias = BiasOf<T>(attn_mask);
  p.is_causal = causal;
  if (softmax_lse != nullptr) {
    p.lse = softmax_lse->data<float>();
    p.lse_length = static_cast<int>(softmax_lse->dims()[2]);
  }
  return p;
}

attention::Sequences EndToEnd(const DenseTensor& tokens, const DenseTensor& offsets,
                              int64_t longest) {
  const int64_t total = tokens.dims()[0];
  return {static_cast<int>(std::min(longest, total)), static_cast<int>(total),
          offsets.data<int32_t>()};
}

}  // namespace

template <typename T, typename Context>
void FlashAttnKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k,
                     const DenseTensor& v, const optional<DenseTensor>& fixed_seed_offset,
                     const optional<DenseTensor>& attn_mask, float dropout, bool causal,
                     bool return_softmax, bool is_test, const std::string& rng_name,
                     DenseTensor* out, DenseTensor* softmax, DenseTensor* softmax_lse,
                     DenseTensor* seed_offset) {
  softmax = seed_offset = nullptr;  // they are never produced
  PHI_OPEN_KERNEL(flash_attn, T, FlashAttnInferMeta, ctx, q, k, v, fixed_seed_offset, attn_mask,
                  dropout, causal, return_softmax, is_test, rng_name, out, softmax, softmax_lse,
                  seed_offset);
  if (q.numel() == 0) return;

  Problem<T> p = FlashProblem<T>(q, k, v, attn_mask, causal, out, softmax_lse);
  p.batch = static_cast<int>(q.dims()[0]);
  p.queries = {static_cast<int>(q.dims()[1])};
  p.keys = {static_cast<int>(k.dims()[1])};
  p.scale = static_cast<float>(1 / std::sqrt(p.head_size));
  attention::Attend(ctx, p);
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
  softmax = seed_offset = nullptr;  // they are never produced
  PHI_OPEN_KERNEL(flash_attn_unpadded, T, FlashAttnUnpaddedInferMeta, ctx, q, k, v, cu_seqlens_q,
                  cu_seqlens_k, fixed_seed_offset, attn_mask, max_seqlen_q, max_seqlen_k, scale,
                  dropout, causal, return_softmax, is_test, rng_name, out, softmax, softmax_lse,
                  seed_offset);

  Problem<T> p = FlashProblem<T>(q, k, v, attn_mask, causal, out, softmax_lse);
  p.batch = static_cast<int>(cu_seqlens_q.numel() - 1);
  p.queries = EndToEnd(q, cu_seqlens_q, max_seqlen_q);
  p.keys = EndToEnd(k, cu_seqlens_k, max_seqlen_k);
  p.scale = scale;
  p.faults = ctx.data_fault_word();
  attention::Attend(ctx, p);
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

  Problem<T> p{};
  p.batch = static_cast<int>(batch);
  p.heads = head_number;
  p.heads_per_key_head = 1;
  p.head_size = static_cast<int>(width / head_number);
  p.queries = p.keys = {static_cast<int>(length)};
  p.q = p.k = p.v = {qkv, length * 3 * width, 3 * width, p.head_size};
  p.k.data += width;
  p.v.data += 2 * width;
  p.out = {out->data<T>(), StrideFromEnd(*out, 3), StrideFromEnd(*out, 2), p.head_size};
  p.bias = BiasOf<T>(bias_qk);
  p.scale = static_cast<float>(static_cast<T>(alpha));
  attention::Attend(ctx, p);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(flash_attn, phi::FlashAttnKernel, PHI_ATTENTION_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(flash_attn_unpadded, phi::FlashAttnUnpaddedKernel,
                             PHI_ATTENTION_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(multihead_matmul, phi::fusion::MultiheadMatmulKernel,
                             PHI_ATTENTION_TYPES) {}
