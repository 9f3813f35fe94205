#include "phi/core/dense_tensor.h"

#include <algorithm>
#include <utility>

#include "phi/common/enforce.h"

namespace phi {
namespace {

// Fills in absent strides and checks given ones. Returns the span.
size_t Complete(DenseTensorMeta* meta) {
  if (meta->strides.size() < 0) meta->strides = stride(meta->dims);
  PADDLE_ENFORCE(meta->strides.size() == meta->dims.size() && meta->strides.min() >= 0,
                 errors::InvalidArgument(
                     "shape %s needs one stride per axis and none negative, but the strides are %s",
                     meta->dims, meta->strides));
  return meta->SpanBytes();
}

}  // namespace

DenseTensorMeta::DenseTensorMeta(DataType dtype, const DDim& dims, DataLayout layout, size_t offset)
    : dims(dims), strides(stride(dims)), dtype(dtype), layout(layout), offset(offset) {}

DenseTensorMeta::DenseTensorMeta(DataType dtype, const DDim& dims, const DDim& strides)
    : dims(dims), strides(strides), dtype(dtype) {}

bool DenseTensorMeta::is_contiguous() const {
  if (dims.min() == 0) return true;
  uint64_t expected = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    // The stride of an axis of one element is never used.
    if (dims[axis] > 1 && static_cast<uint64_t>(strides[axis]) != expected) return false;
    expected *= std::max<int64_t>(dims[axis], 1);
  }
  return true;
}

size_t DenseTensorMeta::SpanBytes() const {
  if (dims.size() < 0) return 0;
  int64_t span = 1;
  bool overflows = false;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] <= 0) return 0;
    int64_t reach = 0;
    overflows |= __builtin_mul_overflow(dims[axis] - 1, strides[axis], &reach);
    overflows |= __builtin_add_overflow(span, reach, &span);
  }
  overflows |= __builtin_mul_overflow(span, SizeOf(dtype), &span);
  PADDLE_ENFORCE(
      !overflows,
      errors::InvalidArgument("shape %s with strides %s is larger than any memory", dims, strides));
  return span;
}

DenseTensor::DenseTensor(Allocator* allocator, const DenseTensorMeta& meta) : DenseTensor(meta) {
  PADDLE_ENFORCE_NOT_NULL(allocator, errors::InvalidArgument("a tensor's allocator is null"));
  PADDLE_ENFORCE(meta_.valid(), errors::InvalidArgument("cannot allocate a %s tensor of shape %s",
                                                        dtype(), dims()));
  holder_ = allocator->Allocate(offset() + span_bytes_);
}

DenseTensor::DenseTensor(std::shared_ptr<Allocation> holder, const DenseTensorMeta& meta)
    : meta_(meta),
      holder_(std::move(holder)),
      span_bytes_(Complete(&meta_)),
      borrows_memory_(holder_ != nullptr) {}

DenseTensor DenseTensor::Borrow(void* data, const Place& place, const DenseTensorMeta& meta) {
  DenseTensor tensor(meta);
  tensor.holder_ = std::make_shared<Allocation>(data, meta.offset + tensor.span_bytes_, place);
  tensor.borrows_memory_ = true;
  return tensor;
}

void DenseTensor::set_type(DataType dtype) {
  if (dtype == meta_.dtype) return;
  DenseTensorMeta meta = meta_;
  meta.dtype = dtype;
  set_meta(meta);
}

void DenseTensor::set_meta(const DenseTensorMeta& meta) {
  DenseTensorMeta completed = meta;
  span_bytes_ = Complete(&completed);
  meta_ = completed;
}

void DenseTensor::ResetHolder(std::shared_ptr<Allocation> holder) {
  holder_ = std::move(holder);
  borrows_memory_ = false;
  slice_end_ = SIZE_MAX;
  meta_.offset = 0;
}

DenseTensor DenseTensor::Slice(int64_t begin, int64_t end) const {
  PADDLE_ENFORCE(dims().size() > 0 && 0 <= begin && begin <= end && end <= dims()[0],
                 errors::OutOfRange("shape %s has no rows [%d, %d)", dims(), begin, end));
  DenseTensor slice = *this;
  slice.meta_.dims[0] = end - begin;
  slice.meta_.offset += begin * strides()[0] * SizeOf(dtype());
  slice.span_bytes_ = slice.meta_.SpanBytes();
  slice.slice_end_ = std::min(slice_end_, slice.offset() + slice.span_bytes_);
  // Replacing a view's memory would quietly cut it off from the tensor it was meant to fill.
  slice.borrows_memory_ = IsInitialized();
  return slice;
}

void DenseTensor::ThrowUnreadable(DataType dtype) const {
  PADDLE_ENFORCE(dtype == meta_.dtype,
                 errors::InvalidArgument("a %s tensor was read as %s", meta_.dtype, dtype));
  PADDLE_THROW(errors::PreconditionNotMet(
      "a %s tensor of shape %s needs %d bytes from offset %d, but has %d", dtype, dims(),
      span_bytes_, offset(), initialized() ? capacity() : 0));
}

}  // namespace phi
