#pragma once

#include "phi/core/argument_checks.h"
#include "phi/funcs/norm/normalize.h"

namespace phi::norm {

using funcs::norm::CheckEpsilon;
using funcs::norm::kNormDataTypes;

// What the norms' shape functions have in common. It begins by checking x, the axis and epsilon.
class NormChecks : public ArgumentChecks {
 public:
  NormChecks(const char* op, const MetaTensor& x, int begin_norm_axis, float epsilon,
             bool takes_float64 = false);
  // For an op with no x, whose rows are along the last axis of `dims`.
  NormChecks(const ArgumentChecks& check, DataType dtype, const DDim& dims)
      : ArgumentChecks(check),
        dims_(dims),
        dtype_(dtype),
        axis_(dims.size() - 1),
        width_(dims[axis_]) {}

  // The axes of x before those that are normalised.
  DDim leading_dims() const { return slice_ddim(dims_, 0, axis_); }
  // That of the statistics.
  DataType real_dtype() const;

  // Of x's shape and dtype, with strides of its own.
  void LikeX(const char* name, const MetaTensor& tensor) const;
  // One value for each column, in x's dtype.
  void Bias(const char* name, const MetaTensor& tensor) const;
  // The same, in x's dtype or real_dtype().
  void Weight(const char* name, const MetaTensor& tensor) const;
  // An output of x's shape, for SetOutputs. If it has that shape already, it keeps its strides.
  Output RowsOutput(const char* name, MetaTensor* tensor, DataType dtype) const;

 private:
  void Strides(const char* name, const MetaTensor& tensor) const;

  const DenseTensor* x_ = nullptr;
  DDim dims_;
  DataType dtype_;
  int axis_;
  int64_t width_;
};

void CheckWeight(const ArgumentChecks& check, const char* name, const MetaTensor& tensor,
                 int64_t width, ArrayView<DataType> dtypes);

}  // namespace phi::norm
