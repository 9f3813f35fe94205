// Softmax along any axis. One that is not the last takes the same op, on rows whose elements lie
// apart.
#pragma once

#include "kernels/softmax/softmax_rows.h"
#include "phi/common/data_type.h"
#include "phi/core/gpu_context.h"

namespace phi::softmax {

// A tensor as [count / stride, length, stride].
struct Columns {
  HOSTDEVICE int64_t Start(int64_t column) const {
    return column / stride * length * stride + column % stride;
  }

  int64_t count;
  int64_t length;
  int64_t stride;
};

template <typename T>
void Softmax(const CPUContext& ctx, const Columns& columns, const T* x, T* out);
template <typename T>
void Softmax(const GPUContext& ctx, const Columns& columns, const T* x, T* out);

}  // namespace phi::softmax
