#include "phi/core/overlap.h"

#include <cstdint>

namespace phi {
namespace {

// The bytes that a tensor may touch in any one period of memory.
struct Turn {
  Turn(const DenseTensor& tensor, uint64_t period)
      : start(reinterpret_cast<uintptr_t>(tensor.data()) % period), length(SizeOf(tensor.dtype())) {
    for (int axis = 0; axis < tensor.dims().size(); ++axis) {
      const uint64_t step = tensor.strides()[axis] * SizeOf(tensor.dtype());
      if (step % period != 0) length += (tensor.dims()[axis] - 1) * step;
    }
  }

  uint64_t start;
  uint64_t length;
};

}  // namespace

// Each axis has to step over all that the axes of smaller stride can reach.
bool MayOverlapItself(const DenseTensorMeta& meta) {
  if (meta.is_contiguous()) return false;
  for (int axis = 0; axis < meta.dims.size(); ++axis) {
    int64_t reach = 0;
    for (int other = 0; other < meta.dims.size(); ++other) {
      if (other == axis || meta.strides[other] > meta.strides[axis]) continue;
      reach += (meta.dims[other] - 1) * meta.strides[other];
    }
    if (meta.dims[axis] > 1 && meta.strides[axis] <= reach) return true;
  }
  return false;
}

bool AreInterleaved(const DenseTensor& a, const DenseTensor& b) {
  for (const int64_t stride : a.strides()) {
    const uint64_t period = stride * SizeOf(a.dtype());
    if (period == 0) continue;
    const Turn first(a, period), second(b, period);
    const uint64_t gap = (second.start + period - first.start) % period;
    if (first.length <= gap && second.length <= period - gap) return true;
  }
  return false;
}

}  // namespace phi
