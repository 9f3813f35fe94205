#pragma once

#include <cstdint>
#include <vector>

#include "phi/common/enforce.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::kps::details {

// Maps a flat index of the output to an offset in an input that is broadcast to it, or is a view.
// An axis that continues its neighbour is merged with it, since each costs a division.
class BroadcastConfig {
 public:
  static constexpr int kMaxRank = 9;

  // Where an output element comes from, and for how many elements, itself included, the offset
  // goes on by step().
  struct Run {
    int64_t offset;
    int64_t length;
  };

  BroadcastConfig() = default;
  // Both shapes have the innermost axis first. An extent of the input is the output's, or 1.
  BroadcastConfig(const int64_t* out_dims, const int64_t* in_dims, int rank) {
    PADDLE_ENFORCE_LE(rank, kMaxRank, errors::InvalidArgument("a broadcast has too many axes"));
    int64_t stride = 1;
    for (int axis = 0; axis < rank; ++axis) {
      PADDLE_ENFORCE(in_dims[axis] == 1 || in_dims[axis] == out_dims[axis],
                     errors::InvalidArgument("an extent of %d does not broadcast to %d",
                                             in_dims[axis], out_dims[axis]));
      Append(out_dims[axis], in_dims[axis] == 1 ? 0 : stride);
      stride *= in_dims[axis];
    }
  }
  BroadcastConfig(const std::vector<int64_t>& out_dims, const std::vector<int64_t>& in_dims,
                  int rank)
      : BroadcastConfig(First(rank, out_dims), First(rank, in_dims), rank) {}

  // Adds an axis outside those so far.
  void Append(int64_t extent, int64_t stride) {
    if (extent <= 1) return;
    const int last = rank_ - 1;
    if (rank_ > 0 && static_cast<uint64_t>(stride) == extents_[last].divisor * strides_[last]) {
      extents_[last].divisor *= extent;
      return;
    }
    // Nothing is divided by the outermost extent.
    if (rank_ > 0) extents_[last] = Divider<uint64_t>(extents_[last].divisor);
    strides_[rank_] = stride;
    extents_[rank_++].divisor = extent;
  }

  // The innermost axis's stride, which is 0 where it is broadcast.
  HOSTDEVICE int64_t step() const { return strides_[0]; }
  // With two axes or more, the length of a whole run.
  HOSTDEVICE uint64_t inner_extent() const { return extents_[0].divisor; }

  HOSTDEVICE Run RunAt(int64_t index) const {
    if (rank_ <= 1) return {index * step(), INT64_MAX};
    auto split = extents_[0].Divmod(index);
    const auto length = static_cast<int64_t>(extents_[0].divisor - split[1]);
    uint64_t offset = split[1] * step();
    PHI_NO_UNROLL
    for (int axis = 1; axis + 1 < rank_; ++axis) {
      split = extents_[axis].Divmod(split[0]);
      offset += split[1] * strides_[axis];
    }
    return {static_cast<int64_t>(offset + split[0] * strides_[rank_ - 1]), length};
  }

  HOSTDEVICE int64_t operator()(int64_t index) const { return RunAt(index).offset; }

 private:
  static const int64_t* First(int rank, const std::vector<int64_t>& dims) {
    PADDLE_ENFORCE_LE(rank, dims.size(), errors::InvalidArgument("a shape is short of the rank"));
    return dims.data();
  }

  int rank_ = 0;
  int64_t strides_[kMaxRank] = {};
  Divider<uint64_t> extents_[kMaxRank];
};

}  // namespace phi::kps::details
