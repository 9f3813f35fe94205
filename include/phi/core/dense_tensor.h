#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "phi/common/data_type.h"
#include "phi/core/allocator.h"
#include "phi/core/data_layout.h"
#include "phi/core/ddim.h"

namespace phi {

// Nested sequence offsets. Ported kernels pass them on; libphi never reads them.
using LoD = std::vector<std::vector<size_t>>;

struct PHI_API DenseTensorMeta {
  DenseTensorMeta() = default;
  DenseTensorMeta(DataType dtype, const DDim& dims, DataLayout layout = DataLayout::NCHW,
                  size_t offset = 0);
  DenseTensorMeta(DataType dtype, const DDim& dims, const DDim& strides);

  // Whether the dtype and every extent are known.
  bool valid() const { return dtype != DataType::UNDEFINED && dims.size() >= 0 && dims.min() >= 0; }
  bool is_contiguous() const;
  // From the first element to the end of the last, gaps included. 0 unless valid().
  size_t SpanBytes() const;

  DDim dims;
  DDim strides;  // in elements; never negative
  DataType dtype = DataType::UNDEFINED;
  DataLayout layout = DataLayout::NCHW;
  bool is_scalar = false;  // for ported kernels; libphi goes by the rank
  size_t offset = 0;       // in bytes, from the start of the allocation
};

// A typed, shaped view of an allocation. Copies share the memory.
class PHI_API DenseTensor {
 public:
  DenseTensor() = default;
  explicit DenseTensor(DataType dtype) { meta_.dtype = dtype; }
  // A shape with no memory yet.
  explicit DenseTensor(const DenseTensorMeta& meta) { set_meta(meta); }
  // Allocates.
  DenseTensor(Allocator* allocator, const DenseTensorMeta& meta);
  // Wraps the engine's memory, which no kernel will replace.
  DenseTensor(std::shared_ptr<Allocation> holder, const DenseTensorMeta& meta);
  // The same from a bare pointer, which must outlive the tensor's use.
  static DenseTensor Borrow(void* data, const Place& place, const DenseTensorMeta& meta);

  const DenseTensorMeta& meta() const { return meta_; }
  const DDim& dims() const { return meta_.dims; }
  const DDim& strides() const { return meta_.strides; }
  int64_t numel() const { return product(meta_.dims); }
  DataType dtype() const { return meta_.dtype; }
  DataType type() const { return meta_.dtype; }
  DataLayout layout() const { return meta_.layout; }
  size_t offset() const { return meta_.offset; }
  // meta().SpanBytes(), kept up to date, since every check of a call asks for it.
  size_t span_bytes() const { return span_bytes_; }

  // Undefined while the tensor has no allocation.
  Place place() const { return holder_ ? holder_->place() : Place(); }
  // Bytes from the start of the allocation to its end, or to the end of a slice.
  size_t capacity() const { return holder_ ? std::min(holder_->size(), slice_end_) : 0; }
  const std::shared_ptr<Allocation>& Holder() const { return holder_; }
  bool IsInitialized() const { return holder_ != nullptr; }
  bool initialized() const { return holder_ && holder_->ptr() != nullptr; }
  bool IsSharedWith(const DenseTensor& other) const { return holder_ && holder_ == other.holder_; }
  bool borrows_memory() const { return borrows_memory_; }
  // Whether there is memory for `bytes` past the offset.
  bool HasRoomFor(size_t bytes) const {
    return bytes == 0 ||
           (initialized() && offset() <= capacity() && bytes <= capacity() - offset());
  }

  // These throw if the memory is missing or short, and the typed ones if T is not the dtype.
  const void* data() const { return CheckedData(meta_.dtype); }
  void* data() { return CheckedData(meta_.dtype); }
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(CheckedData(CppTypeToDataType<T>::Type()));
  }
  template <typename T>
  T* data() {
    return static_cast<T*>(CheckedData(CppTypeToDataType<T>::Type()));
  }

  // Never allocates. A new shape gets contiguous strides; the same shape keeps its own.
  DenseTensor& Resize(const DDim& dims) {
    if (dims != meta_.dims) set_meta({meta_.dtype, dims, meta_.layout, meta_.offset});
    return *this;
  }
  void set_meta(const DenseTensorMeta& meta);
  void set_type(DataType dtype);
  void set_layout(DataLayout layout) { meta_.layout = layout; }
  DenseTensor& ShareDataWith(const DenseTensor& source) { return *this = source; }
  // Takes memory of its own, which a later allocation may replace.
  void ResetHolder(std::shared_ptr<Allocation> holder);
  void clear() { ResetHolder(nullptr); }
  // A view of [begin, end) on axis 0.
  DenseTensor Slice(int64_t begin, int64_t end) const;

  // For ported kernels; see docs/guides/porting.md.
  const LoD& lod() const;
  void set_lod(const LoD& lod);
  void ShareBufferWith(const DenseTensor& source);
  void ResizeAndAllocate(const DDim& dims);
  void* mutable_data(const Place& place, DataType dtype);
  template <typename T>
  T* mutable_data(const Place& place) {
    return static_cast<T*>(mutable_data(place, kDataTypeOf<T>));
  }

 private:
  void* CheckedData(DataType dtype) const {
    if (PHI_UNLIKELY(dtype != meta_.dtype || !HasRoomFor(span_bytes_))) ThrowUnreadable(dtype);
#ifdef __clang_analyzer__
    // It cannot see that a tensor with no memory has no elements to read.
    if (!initialized()) __builtin_unreachable();
#endif
    return initialized() ? static_cast<char*>(holder_->ptr()) + offset() : nullptr;
  }
  [[noreturn]] void ThrowUnreadable(DataType dtype) const;

  DenseTensorMeta meta_;
  std::shared_ptr<Allocation> holder_;
  std::shared_ptr<const LoD> lod_;
  size_t span_bytes_ = 0;
  size_t slice_end_ = SIZE_MAX;
  bool borrows_memory_ = false;
};

// Dense tensors are the only kind.
using TensorBase = DenseTensor;

}  // namespace phi
