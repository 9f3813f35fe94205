#pragma once

#include <string_view>
#include <vector>

#include "phi/core/dense_tensor.h"
#include "phi/core/int_array.h"
#include "phi/core/scalar.h"
#include "phi/funcs/reduce/shape.h"

namespace phi::reduce {

// The axes that an op's attributes ask for. It refers to them without copying.
class Axes {
 public:
  Axes(const std::vector<int64_t>& dims, bool reduce_all = false)
      : dims_(&dims), is_all_(reduce_all || dims.empty()) {}
  Axes(const IntArray& dims, bool reduce_all = false) : Axes(dims.GetData(), reduce_all) {}
  Axes(const Scalar& axis, bool flatten) : axis_(&axis), is_all_(flatten) {}

  // Throws for an axis out of range, even where all are asked for.
  funcs::AxisSet Of(std::string_view op, const DDim& x) const {
    const funcs::AxisSet listed = dims_ ? funcs::CheckedAxes(op, "dims", *dims_, x.size())
                                        : funcs::CheckedAxis(op, *axis_, x.size());
    return is_all_ ? ~funcs::AxisSet() : listed;
  }

 private:
  const std::vector<int64_t>* dims_ = nullptr;
  const Scalar* axis_ = nullptr;
  bool is_all_;
};

// These come after the shape function, which has checked the axes.

inline funcs::ReduceShape ShapeOf(const DenseTensor& x, const Axes& axes) {
  return {x.dims(), x.numel() == 0 ? stride(x.dims()) : x.strides(), axes.Of("", x.dims())};
}

// A search of a whole view has to count its elements in the order of its axes, and not of memory.
inline bool IsFlatView(const DenseTensor& x, const Axes& axes) {
  return axes.Of("", x.dims()).all() && !x.meta().is_contiguous();
}
inline funcs::ReduceShape FlatShapeOf(const DenseTensor& x) { return {DDim{x.numel()}, 1}; }

}  // namespace phi::reduce
