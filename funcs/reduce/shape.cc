#include "phi/funcs/reduce/shape.h"

#include <algorithm>
#include <cmath>

#include "phi/core/argument_checks.h"

namespace phi::funcs {

AxisSet CheckedAxes(std::string_view op, const char* name, ArrayView<int64_t> axes, int rank) {
  const int limit = std::max(rank, 1);
  AxisSet set;
  for (const int64_t axis : axes) {
    ArgumentChecks(op).That(axis >= -limit && axis < limit,
                            "%s must lie in [%d, %d) for x of rank %d, but holds %d", name, -limit,
                            limit, rank, axis);
    set.set(axis < 0 ? axis + limit : axis);
  }
  return set;
}

AxisSet CheckedAxis(std::string_view op, const Scalar& axis, int rank) {
  const auto number = axis.to<double>();
  ArgumentChecks(op).That(number == std::trunc(number) && std::abs(number) <= INT32_MAX,
                          "axis must be a small whole number, but is %s", axis);
  return CheckedAxes(op, "axis", {axis.to<int64_t>()}, rank);
}

ReduceShape::ReduceShape(const DDim& dims, AxisSet reduced) {
  int64_t stride = 1;
  for (int axis = dims.size() - 1; axis >= 0;) {
    if (dims[axis] == 1) {
      --axis;
      continue;
    }
    const bool is_reduced = reduced[axis];
    int64_t extent = 1;
    for (; axis >= 0 && (dims[axis] == 1 || reduced[axis] == is_reduced); --axis) {
      extent *= dims[axis];
    }
    if (kept_.size() + reduced_.size() == 0) reduces_innermost_ = is_reduced;
    (is_reduced ? reduced_ : kept_).push_back({extent, stride});
    (is_reduced ? length_ : output_count_) *= extent;
    stride *= extent;
  }
  if (kept_.size() == 0) kept_.push_back({1, stride});
  if (reduced_.size() == 0) reduced_.push_back({1, stride});
}

AxisWalk ReduceShape::WalkOver(const Axes& axes) {
  AxisWalk walk;
  for (const Axis& axis : axes) walk.Append(axis.extent, axis.stride);
  return walk;
}

}  // namespace phi::funcs
