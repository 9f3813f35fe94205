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

namespace {

// Each that continues the one before is merged with it.
ReduceShape::Axes Merged(const ReduceShape::Axis* next, const ReduceShape::Axis* end) {
  ReduceShape::Axes merged;
  while (next != end) {
    ReduceShape::Axis axis = *next++;
    while (next != end && next->stride == axis.extent * axis.stride) axis.extent *= next++->extent;
    merged.push_back(axis);
  }
  return merged;
}

// An axis that repeats its elements counts as the outermost.
bool LiesInside(const ReduceShape::Axis& a, const ReduceShape::Axis& b) {
  return static_cast<uint64_t>(a.stride - 1) < static_cast<uint64_t>(b.stride - 1);
}

}  // namespace

ReduceShape::ReduceShape(const DDim& dims, const DDim& strides, AxisSet reduced) {
  Axis kept[DDim::kMaxRank], sorted[DDim::kMaxRank];
  Axis *kept_end = kept, *sorted_end = sorted;
  int64_t elements = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    if (dims[axis] == 1) continue;
    is_contiguous_ &= strides[axis] == elements;
    elements *= dims[axis];
    (reduced[axis] ? length_ : output_count_) *= dims[axis];
    const Axis next{dims[axis], strides[axis]};
    if (!reduced[axis]) {
      *kept_end++ = next;
      continue;
    }
    Axis* place = sorted_end++;
    for (; place != sorted && LiesInside(next, place[-1]); --place) *place = place[-1];
    *place = next;
  }
  kept_ = Merged(kept, kept_end);
  reduced_ = Merged(sorted, sorted_end);
  reduces_innermost_ = sorted_end != sorted && (kept_end == kept || LiesInside(sorted[0], kept[0]));
  if (kept_.size() == 0) kept_.push_back({1, elements});
  if (reduced_.size() == 0) reduced_.push_back({1, elements});
}

AxisWalk ReduceShape::WalkOver(const Axes& axes) {
  AxisWalk walk;
  for (const Axis& axis : axes) walk.Append(axis.extent, axis.stride);
  return walk;
}

}  // namespace phi::funcs
