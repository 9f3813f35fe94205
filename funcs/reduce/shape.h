// What a reduction sees of a tensor: its kept and its reduced axes.
//
// Internal header: its names are not part of the API.
#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

#include "phi/common/small_containers.h"
#include "phi/core/ddim.h"
#include "phi/core/scalar.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::funcs {

using AxisSet = std::bitset<DDim::kMaxRank>;

// Negative axes count from the end, and a 0-D tensor has axis 0. Throws for one out of range.
PHI_API AxisSet CheckedAxes(std::string_view op, const char* name, ArrayView<int64_t> axes,
                            int rank);

// The same for one that is named `axis`, and must be a whole number.
PHI_API AxisSet CheckedAxis(std::string_view op, const Scalar& axis, int rank);

// Maps a flat index over some of a tensor's axes to an offset in the tensor.
class AxisWalk {
 public:
  struct Position {
    int64_t offset;
    int64_t coordinate;  // on the marked axis
  };

  // Innermost first.
  void Append(int64_t extent, int64_t stride, bool is_marked = false) {
    if (is_marked) marked_ = rank_;
    extents_[rank_] = kps::Divider<uint64_t>(extent);
    strides_[rank_++] = stride;
  }

  HOSTDEVICE Position operator()(int64_t index) const {
    Position position{0, 0};
    int axis = 0;
    PHI_NO_UNROLL
    for (; axis + 1 < rank_; ++axis) {
      const auto split = extents_[axis].Divmod(index);
      Step(axis, static_cast<int64_t>(split[1]), &position);
      index = static_cast<int64_t>(split[0]);
    }
    Step(axis, index, &position);
    return position;
  }

 private:
  static constexpr int kMaxRank = DDim::kMaxRank;

  HOSTDEVICE void Step(int axis, int64_t coordinate, Position* position) const {
    position->offset += coordinate * strides_[axis];
    if (axis == marked_) position->coordinate = coordinate;
  }

  int rank_ = 0;
  int marked_ = 0;
  int64_t strides_[kMaxRank] = {};
  kps::Divider<uint64_t> extents_[kMaxRank];
};

// Axes of extent 1 are dropped, and one that continues another of its kind is merged with it.
class PHI_API ReduceShape {
 public:
  struct Axis {
    int64_t extent;
    int64_t stride;
  };
  using Axes = InlinedVector<Axis, DDim::kMaxRank>;

  ReduceShape(const DDim& dims, const DDim& strides, AxisSet reduced);
  ReduceShape(const DDim& dims, AxisSet reduced) : ReduceShape(dims, stride(dims), reduced) {}

  // Innermost first: the kept ones in the output, and the reduced ones in memory. Neither list is
  // empty.
  const Axes& kept() const { return kept_; }
  const Axes& reduced() const { return reduced_; }
  int64_t output_count() const { return output_count_; }
  // How many elements each output covers.
  int64_t length() const { return length_; }
  bool reduces_innermost() const { return reduces_innermost_; }
  bool is_contiguous() const { return is_contiguous_; }

  static AxisWalk WalkOver(const Axes& axes);

 private:
  Axes kept_;
  Axes reduced_;
  int64_t output_count_ = 1;
  int64_t length_ = 1;
  bool reduces_innermost_ = false;
  bool is_contiguous_ = true;
};

}  // namespace phi::funcs
