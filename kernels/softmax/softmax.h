// Softmax along any axis. One that is not the last takes the same op, on rows whose elements lie
// apart.
#pragma once

#include "kernels/softmax/softmax_rows.h"
#include "phi/common/data_type.h"
#include "phi/core/gpu_context.h"

namespace phi::softmax {

// `out` as [count / stride, length, stride]. So is x, but for where its blocks of [length, stride]
// start.
template <typename T>
struct Columns {
  // The block, and the column's place in it.
  HOSTDEVICE auto Find(int64_t column) const { return stride.Divmod(column); }
  HOSTDEVICE const T* From(int64_t column) const { return x[Find(column)[0]] + Find(column)[1]; }
  HOSTDEVICE T* To(int64_t column) const {
    return out + Find(column)[0] * length * step() + Find(column)[1];
  }
  HOSTDEVICE int64_t step() const { return static_cast<int64_t>(stride.divisor); }

  int64_t count;
  int64_t length;
  kps::Divider<uint64_t> stride;
  funcs::Rows<const T> x;
  T* out;
};

template <typename T>
void Softmax(const CPUContext& ctx, const Columns<T>& columns);
template <typename T>
void Softmax(const GPUContext& ctx, const Columns<T>& columns);

}  // namespace phi::softmax
