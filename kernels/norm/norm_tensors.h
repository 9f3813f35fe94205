// From checked tensors to the pointers of a NormCall. An absent tensor gives null.
#pragma once

#include "phi/common/optional.h"
#include "phi/funcs/norm/normalize.h"

namespace phi::norm {

// x, and tensors of its shape, as rows that begin at an axis.
class RowView {
 public:
  RowView(const DenseTensor& x, int begin_norm_axis)
      : axis_(begin_norm_axis < 0 ? begin_norm_axis + x.dims().size() : begin_norm_axis),
        shape_{product(slice_ddim(x.dims(), 0, axis_)),
               product(slice_ddim(x.dims(), axis_, x.dims().size()))} {}

  const funcs::RowShape& shape() const { return shape_; }

  template <typename T>
  funcs::Rows<const T> In(const DenseTensor* tensor) const {
    if (tensor == nullptr) return {};
    return {tensor->data<T>(), LayoutOf(*tensor)};
  }

  // T need only have the size of the tensor's elements.
  template <typename T>
  funcs::Rows<T> Out(DenseTensor* tensor) const {
    if (tensor == nullptr) return {};
    return {static_cast<T*>(tensor->data()), LayoutOf(*tensor)};
  }

 private:
  funcs::RowLayout LayoutOf(const DenseTensor& tensor) const {
    return funcs::RowLayout::Of(tensor.meta(), axis_).value_or(funcs::RowLayout{});
  }

  int axis_;
  funcs::RowShape shape_;
};

template <typename T>
Affine<T> AffineOf(const DenseTensor* weight, const DenseTensor* bias) {
  Affine<T> affine;
  if (weight != nullptr) affine.weight = {weight->data(), weight->dtype()};
  if (bias != nullptr) affine.shift = {bias->data(), bias->dtype()};
  return affine;
}

template <typename T>
T* DataOf(DenseTensor* tensor) {
  return tensor ? tensor->data<T>() : nullptr;
}

}  // namespace phi::norm
