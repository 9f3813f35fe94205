// For a kernel that reads its indices as int32: copies of those that are int64, in scratch.
//
// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "phi/common/small_containers.h"
#include "phi/core/dense_tensor.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/strided_copy.h"

namespace phi::funcs {

// The scratch that the copies take, which is 0 if none is needed.
inline size_t NarrowingBytes(ArrayView<const DenseTensor*> tensors) {
  size_t bytes = 0;
  for (const DenseTensor* tensor : tensors) {
    if (tensor->dtype() == DataType::INT64)
      bytes += CopyBytesOf({DataType::INT32, {std::max<int64_t>(tensor->numel(), 1)}});
  }
  return bytes;
}

// A value that does not fit stays out of range, so the kernel still reports it.
struct NarrowIndex {
  HOSTDEVICE void operator()(size_t i) const {
    const auto place = static_cast<int64_t>(i);
    const int64_t value = from[place / columns * row_stride + place % columns];
    to[i] = static_cast<int32_t>(value < INT32_MIN   ? INT32_MIN
                                 : value > INT32_MAX ? INT32_MAX
                                                     : value);
  }

  const int64_t* from;
  int32_t* to;
  int64_t columns;
  int64_t row_stride;
};

template <typename Context>
class NarrowedIndices {
 public:
  // Each tensor is a list, or a table whose rows are contiguous.
  NarrowedIndices(const Context& ctx, ArrayView<const DenseTensor*> tensors, size_t rest_bytes)
      : scratch_(ctx, NarrowingBytes(tensors), rest_bytes) {
    size_t offset = 0;
    for (const DenseTensor* tensor : tensors) {
      if (tensor->dtype() != DataType::INT64) {
        narrowed_.push_back(*tensor);
        continue;
      }
      auto* to = static_cast<int32_t*>(scratch_.At(offset));
      const DDim& dims = tensor->dims();
      if (tensor->numel() > 0) {
        ForRange(ctx, tensor->numel())(
            NarrowIndex{tensor->data<int64_t>(), to, dims[dims.size() - 1], tensor->strides()[0]});
      }
      narrowed_.push_back(DenseTensor::Borrow(to, ctx.GetPlace(), {DataType::INT32, dims}));
      offset += NarrowingBytes({tensor});
    }
  }

  const DenseTensor& operator[](size_t i) const { return narrowed_[i]; }
  // A context whose workspace is what the copies leave.
  const Context& rest() const { return scratch_.rest(); }

 private:
  CopiesInScratch<Context> scratch_;
  std::vector<DenseTensor> narrowed_;
};

}  // namespace phi::funcs
