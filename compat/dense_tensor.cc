// The members of DenseTensor that only ported kernels use.
#include "phi/core/dense_tensor.h"

#include "phi/common/enforce.h"
#include "phi/compat/memory_utils.h"

namespace phi {

const LoD& DenseTensor::lod() const {
  static const auto* const empty = new LoD;  // never destroyed: usable during exit
  return lod_ ? *lod_ : *empty;
}

void DenseTensor::set_lod(const LoD& lod) {
  lod_ = lod.empty() ? nullptr : std::make_shared<const LoD>(lod);
}

void DenseTensor::ShareBufferWith(const DenseTensor& source) {
  set_type(source.dtype());
  holder_ = source.holder_;
  meta_.offset = source.offset();
  slice_end_ = source.slice_end_;
  borrows_memory_ = source.borrows_memory_;
}

void DenseTensor::ResizeAndAllocate(const DDim& dims) {
  DenseTensor resized = *this;  // so that a refusal changes nothing
  resized.Resize(dims);
  if (IsInitialized()) resized.mutable_data(place(), dtype());
  *this = resized;
}

void* DenseTensor::mutable_data(const Place& place, DataType dtype) {
  const DenseTensorMeta meta(dtype, dims(), strides());
  PADDLE_ENFORCE(meta.valid(),
                 errors::InvalidArgument("cannot allocate a %s tensor of shape %s", dtype, dims()));
  if (this->place() != place || !HasRoomFor(meta.SpanBytes())) {
    PADDLE_ENFORCE(!borrows_memory_,
                   errors::InvalidArgument("a tensor borrows %d bytes on %s, but needs %d on %s",
                                           capacity(), this->place(), meta.SpanBytes(), place));
    ResetHolder(memory_utils::Alloc(place, meta.SpanBytes()));
  }
  set_type(dtype);
  return data();
}

}  // namespace phi
