// Copies any view into contiguous memory. transpose, contiguous, and the ops that cannot read some
// view where it lies all share it.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/common/numeric.h"
#include "phi/core/cpu_context.h"
#include "phi/core/dense_tensor.h"
#include "phi/core/gpu_context.h"

namespace phi::funcs {

// `from` is the first element of `view`. The two must not overlap.
PHI_API void CopyView(const CPUContext& ctx, const void* from, const DenseTensorMeta& view,
                      void* to);
PHI_API void CopyView(const GPUContext& ctx, const void* from, const DenseTensorMeta& view,
                      void* to);

// For an op that can work in place: x's elements, contiguous, which for a view are put in `out`.
template <typename T, typename Context>
const T* ContiguousIn(const Context& ctx, const DenseTensor& x, DenseTensor* out) {
  if (x.meta().is_contiguous()) return x.data<T>();
  CopyView(ctx, x.data(), x.meta(), out->data());
  return out->data<T>();
}

// The scratch that a copy takes.
inline size_t CopyBytesOf(const DenseTensorMeta& view) {
  constexpr size_t kAlignment = 256;
  return numeric::DivUp(product(view.dims) * SizeOf(view.dtype), kAlignment) * kAlignment;
}

// An op's one block of scratch: room for copies, and the rest for the work on them.
template <typename Context>
class CopiesInScratch {
 public:
  CopiesInScratch(const Context& ctx, size_t copy_bytes, size_t rest_bytes)
      : block_(ctx.AllocScratch(copy_bytes + rest_bytes)), rest_(ctx) {
    rest_.SetWorkspace(At(copy_bytes), rest_bytes);
  }

  const void* Copy(const void* from, const DenseTensorMeta& view, size_t offset) const {
    CopyView(rest_, from, view, At(offset));
    return At(offset);
  }
  // A context whose workspace is the rest.
  const Context& rest() const { return rest_; }
  void* At(size_t offset) const { return static_cast<char*>(block_->ptr()) + offset; }

 private:
  Allocator::AllocationPtr block_;
  Context rest_;
};

}  // namespace phi::funcs
