#include "kernels/norm/norm_checks.h"

#include "phi/core/overlap.h"
#include "phi/funcs/rows/layout.h"

namespace phi::norm {

void CheckWeight(const ArgumentChecks& check, const char* name, const MetaTensor& tensor,
                 int64_t width, ArrayView<DataType> dtypes) {
  if (!tensor) return;
  check.Dtype(name, tensor, dtypes);
  check.That(tensor.numel() == width,
             "%s must have one value for each of %d columns, but has shape %s", name, width,
             tensor.dims());
  check.Contiguous(name, tensor);
}

NormChecks::NormChecks(const char* op, const MetaTensor& x, int begin_norm_axis, float epsilon,
                       bool takes_float64)
    : ArgumentChecks(op), x_(&x.tensor()), dims_(x.dims()), dtype_(x.dtype()) {
  Dtype("x", x,
        takes_float64 ? ArrayView<DataType>(kFloatDataTypes) : ArrayView<DataType>(kNormDataTypes));
  const int rank = x.dims().size();
  That(rank > 0, "x must have an axis to normalise, but has shape %s", x.dims());
  That(begin_norm_axis >= -rank && begin_norm_axis < rank,
       "begin_norm_axis must be in [%d, %d) for x of shape %s, but is %d", -rank, rank, x.dims(),
       begin_norm_axis);
  CheckEpsilon(*this, epsilon);
  axis_ = begin_norm_axis < 0 ? begin_norm_axis + rank : begin_norm_axis;
  width_ = product(slice_ddim(x.dims(), axis_, rank));
  Strides("x", x);
}

DataType NormChecks::real_dtype() const {
  return dtype_ == DataType::FLOAT64 ? DataType::FLOAT64 : DataType::FLOAT32;
}

void NormChecks::LikeX(const char* name, const MetaTensor& tensor) const {
  if (!tensor) return;
  Dtype(name, tensor, {dtype_});
  That(tensor.dims() == dims_, "%s must have x's shape %s, but has shape %s", name, dims_,
       tensor.dims());
  Strides(name, tensor);
}

void NormChecks::Bias(const char* name, const MetaTensor& tensor) const {
  CheckWeight(*this, name, tensor, width_, {dtype_});
}

void NormChecks::Weight(const char* name, const MetaTensor& tensor) const {
  CheckWeight(*this, name, tensor, width_, {dtype_, real_dtype()});
}

ArgumentChecks::Output NormChecks::RowsOutput(const char* name, MetaTensor* tensor,
                                              DataType dtype) const {
  const bool is_shaped = tensor != nullptr && *tensor && tensor->dims() == dims_;
  if (is_shaped) {
    That(&tensor->tensor() != x_ || dtype == dtype_,
         "%s may be x only if it has x's dtype, but it is to be %s", name, dtype);
    Strides(name, *tensor);
    That(!MayOverlapItself(tensor->tensor().meta()),
         "%s must have rows that do not overlap, but has shape %s and strides %s", name,
         tensor->dims(), tensor->strides());
  }
  return {name, tensor, dtype, dims_, is_shaped};
}

void NormChecks::Strides(const char* name, const MetaTensor& tensor) const {
  That(funcs::RowLayout::Of(tensor.tensor().meta(), axis_).has_value(),
       "%s must be contiguous from axis %d on, with at most two strides before that, but has shape "
       "%s and strides %s",
       name, axis_, tensor.dims(), tensor.strides());
}

}  // namespace phi::norm
