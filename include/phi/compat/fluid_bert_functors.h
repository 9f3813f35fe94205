// The BERT functors under their older names, where scale and bias are float whatever T is.
#pragma once

#include "phi/core/gpu_context.h"
#include "phi/funcs/bert_functors.h"

namespace paddle::platform {

using float16 = phi::float16;
using CUDADeviceContext = phi::GPUContext;

}  // namespace paddle::platform

namespace paddle::operators::math {

using phi::funcs::CUDATypeTraits;

template <typename T>
struct SkipLayerNormFunctor {
  void operator()(int num, int hidden, const T* input1, const T* input2, const float* scale,
                  const float* bias, T* output, T eps, phi::gpuStream_t stream) const {
    phi::funcs::SkipLayerNormFunctor<T, float>()(num, hidden, input1, input2, scale, bias, output,
                                                 static_cast<float>(eps), stream);
  }
};

template <typename T>
using EmbEltwiseLayerNormFunctor = phi::funcs::EmbEltwiseLayerNormFunctor<T, float>;

template <typename T>
struct MultiHeadGPUComputeFunctor {
  void operator()(const phi::GPUContext& ctx, int batch, int seq_len, int head_num, int head_size,
                  T* qkptr, const T* bias_qk_ptr, T* tptr, T alpha, T beta) const {
    phi::funcs::MultiheadGPUComputeFunctor<T>()(ctx, batch, seq_len, head_num, head_size, qkptr,
                                                bias_qk_ptr, false, tptr, alpha, beta);
  }
};

}  // namespace paddle::operators::math
