// Internal names: MetaInputs.
#pragma once

#include <vector>

#include "phi/common/optional.h"
#include "phi/core/dense_tensor.h"

namespace phi {

// A shape function's view of a tensor. It tests false for an absent input or a null output, and
// then the setters do nothing.
class PHI_API MetaTensor {
 public:
  MetaTensor() = default;
  MetaTensor(const DenseTensor* tensor) : tensor_(const_cast<DenseTensor*>(tensor)) {}
  MetaTensor(const DenseTensor& tensor) : MetaTensor(&tensor) {}
  MetaTensor(const optional<DenseTensor>& tensor) : MetaTensor(tensor.get_ptr()) {}

  explicit operator bool() const { return tensor_ != nullptr; }

  const DenseTensor& tensor() const {
    if (PHI_UNLIKELY(tensor_ == nullptr)) ThrowAbsent();
    return *tensor_;
  }
  const DDim& dims() const { return tensor().dims(); }
  const DDim& strides() const { return tensor().strides(); }
  int64_t numel() const { return tensor().numel(); }
  DataType dtype() const { return tensor().dtype(); }
  DataLayout layout() const { return tensor().layout(); }

  void set_dims(const DDim& dims) {
    if (*this) tensor_->Resize(dims);
  }
  void set_dtype(DataType dtype) {
    if (*this) tensor_->set_type(dtype);
  }
  void set_layout(DataLayout layout) {
    if (*this) tensor_->set_layout(layout);
  }
  void share_dims(const MetaTensor& other) { set_dims(other.dims()); }
  void share_lod(const MetaTensor& other) {
    if (*this) tensor_->set_lod(other.tensor().lod());
  }
  void share_meta(const MetaTensor& other) {
    share_lod(other);
    set_dims(other.dims());
    set_dtype(other.dtype());
    set_layout(other.layout());
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void ThrowAbsent() {
    PADDLE_THROW(errors::PreconditionNotMet("an absent tensor was read"));
  }

  DenseTensor* tensor_ = nullptr;
};

// Passes a kernel's output to a shape function: XInferMeta(x, MetaOutput(out)).
class MetaOutput {
 public:
  explicit MetaOutput(DenseTensor* output) : view_(output) {}
  operator MetaTensor*() { return &view_; }

 private:
  MetaTensor view_;
};

// Passes a kernel's list of inputs to a shape function. An absent list is empty.
class MetaInputs {
 public:
  explicit MetaInputs(const std::vector<const DenseTensor*>& inputs) {
    for (const DenseTensor* input : inputs) {
      if (input != nullptr) views_.emplace_back(input);
    }
  }
  operator std::vector<const MetaTensor*>() const {
    std::vector<const MetaTensor*> pointers;
    pointers.reserve(views_.size());
    for (const MetaTensor& view : views_) pointers.push_back(&view);
    return pointers;
  }

 private:
  std::vector<MetaTensor> views_;
};

}  // namespace phi
