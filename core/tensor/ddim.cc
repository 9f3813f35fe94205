#include "phi/core/ddim.h"

#include <algorithm>
#include <ostream>

#include "phi/common/enforce.h"

namespace phi {
namespace {

int CheckedAxis(const DDim& dims, int axis) {
  PADDLE_ENFORCE(axis >= 0 && axis < dims.size(),
                 errors::OutOfRange("shape %s has no axis %d", dims, axis));
  return axis;
}

int64_t CheckedProduct(int64_t a, int64_t b, const DDim& dims) {
  int64_t result = 0;
  PADDLE_ENFORCE(!__builtin_mul_overflow(a, b, &result),
                 errors::InvalidArgument("shape %s has more elements than int64 can count", dims));
  return result;
}

}  // namespace

void DDim::ThrowBadRank(int rank) {
  PADDLE_THROW(
      errors::InvalidArgument("a shape's rank must be from 0 to %d, but is %d", kMaxRank, rank));
}

int64_t DDim::at(int axis) const { return extents_[CheckedAxis(*this, axis)]; }
int64_t& DDim::at(int axis) { return extents_[CheckedAxis(*this, axis)]; }

std::string DDim::to_str() const {
  return rank_ < 0 ? "(no shape)" : "[" + JoinWithCommas(*this) + "]";
}

int64_t product(const DDim& dims) {
  int64_t result = dims.size() < 0 ? 0 : 1;
  for (const int64_t extent : dims) result = CheckedProduct(result, extent, dims);
  return result;
}

DDim stride(const DDim& dims) {
  DDim strides = dims;
  int64_t step = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step = CheckedProduct(step, std::max<int64_t>(dims[axis], 1), dims);
  }
  return strides;
}

DDim slice_ddim(const DDim& dims, int begin, int end) {
  PADDLE_ENFORCE(0 <= begin && begin <= end && end <= dims.size(),
                 errors::OutOfRange("shape %s has no axes [%d, %d)", dims, begin, end));
  return {dims.Get() + begin, end - begin};
}

std::ostream& operator<<(std::ostream& out, const DDim& dims) { return out << dims.to_str(); }

}  // namespace phi
