// example_clip: out = min(max(x, low), high). What its CPU and GPU kernels share.
#pragma once

#include "phi/extension.h"

namespace example {

void ClipInferMeta(const phi::MetaTensor& x, float low, float high, phi::MetaTensor* out);

template <typename T>
struct ClipCall {
  const T* x;
  T* out;
  int64_t size;
  float low;
  float high;

  HOSTDEVICE void Write(int64_t i) const {
    out[i] = x[i] < low ? T(low) : x[i] > high ? T(high) : x[i];
  }
};

template <typename T>
void Run(const phi::CPUContext& ctx, const ClipCall<T>& call);
template <typename T>
void Run(const phi::GPUContext& ctx, const ClipCall<T>& call);

template <typename T, typename Context>
void ClipKernel(const Context& ctx, const phi::DenseTensor& x, float low, float high,
                phi::DenseTensor* out) {
  static const phi::Op op = phi::FindOp("example_clip");
  const phi::OpScope scope(op, ctx, phi::CppTypeToDataType<T>::Type(), {x}, {out});
  ClipInferMeta(x, low, high, phi::MetaOutput(out));
  scope.AllocOutputs();
  Run<T>(ctx, {x.data<T>(), out->data<T>(), x.numel(), low, high});
}

}  // namespace example
