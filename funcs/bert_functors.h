// Paddle's raw-pointer functors for BERT, on the GPU. T is float, CUDA's half, float16 or bfloat16.
// Those that take a stream run on the current device, and are built with the norm family.
#pragma once

#include <cstdint>

#include "phi/common/data_type.h"
#include "phi/core/gpu_context.h"

struct __half;  // NOLINT(bugprone-reserved-identifier): CUDA's

namespace phi::funcs {

// phi's type for one of CUDA's.
template <typename T>
struct CUDATypeTraits {
  using TYPE = T;
};
template <>
struct CUDATypeTraits<__half> {
  using TYPE = float16;
};

namespace detail {

struct RawAffine {
  template <typename W>
  RawAffine(const W* scales, const W* biases)
      : scale(scales), bias(biases), dtype(kDataTypeOf<typename CUDATypeTraits<W>::TYPE>) {}

  const void* scale;
  const void* bias;
  DataType dtype;
};

PHI_API void SkipLayerNorm(DataType dtype, int num, int hidden, const void* input1,
                           const void* input2, const RawAffine& affine, void* output, float eps,
                           gpuStream_t stream);
PHI_API void EmbEltwiseLayerNorm(DataType dtype, int batch, int seq_len, int hidden,
                                 const int64_t* ids, const RawAffine& affine, const int64_t* embs,
                                 void* output, float eps, int input_num, gpuStream_t stream);

struct UnfusedAttention {
  DataType dtype;
  int batch;
  int seq_len;
  int head_num;
  int head_size;
  void* scores;
  const void* bias;
  bool bias_is_mask;
  void* qkv;
  float alpha;
  float beta;
};

PHI_API void AttendUnfused(const GPUContext& ctx, const UnfusedAttention& call);

}  // namespace detail

// The layer norm of input1 + input2, which have `num` elements in rows of `hidden`. The weights may
// be float whatever T is.
template <typename T, typename Weight = T>
struct SkipLayerNormFunctor {
  void operator()(int num, int hidden, const T* input1, const T* input2, const Weight* scale,
                  const Weight* bias, T* output, float eps, gpuStream_t stream) const {
    detail::SkipLayerNorm(kDataTypeOf<typename CUDATypeTraits<T>::TYPE>, num, hidden, input1,
                          input2, {scale, bias}, output, eps, stream);
  }
};

// The layer norm of each token's sum of embeddings. `ids` and `embs` are device arrays of input_num
// addresses: of int64_t [batch * seq_len], and of T [any, hidden]. With no table sizes to check
// them against, the ids are trusted.
template <typename T, typename Weight = T>
struct EmbEltwiseLayerNormFunctor {
  void operator()(int batch, int seq_len, int hidden, const int64_t* ids, const Weight* scale,
                  const Weight* bias, const int64_t* embs, T* output, float eps, int input_num,
                  gpuStream_t stream) const {
    detail::EmbEltwiseLayerNorm(kDataTypeOf<typename CUDATypeTraits<T>::TYPE>, batch, seq_len,
                                hidden, ids, {scale, bias}, embs, output, eps, input_num, stream);
  }
};

// Attention in three steps, through memory; flash_attn is the fast way. It needs cuBLASLt.
//
// tptr is [3, B, N, S, H]: Q, K and V. qkptr is [B, N, S, S], and becomes the probabilities
// P = softmax(alpha Q . K + beta qkptr + bias). Q then becomes P . V + beta Q. The bias is
// [B, N, S, S] or, with bias_is_mask, -10000 (1 - m) for a mask m of shape [B, S, S].
template <typename T>
struct MultiheadGPUComputeFunctor {
  void operator()(const GPUContext& ctx, int batch, int seq_len, int head_num, int head_size,
                  T* qkptr, const T* bias_qk_ptr, bool bias_is_mask, T* tptr, T alpha,
                  T beta) const {
    detail::AttendUnfused(ctx, {kDataTypeOf<typename CUDATypeTraits<T>::TYPE>, batch, seq_len,
                                head_num, head_size, qkptr, bias_qk_ptr, bias_is_mask, tptr,
                                static_cast<float>(alpha), static_cast<float>(beta)});
  }
};

template <typename T>
using MultiHeadGPUComputeFunctor = MultiheadGPUComputeFunctor<T>;

}  // namespace phi::funcs
