// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/core/ddim.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::funcs::detail {

struct CopyAxis {
  kps::Divider<uint64_t> extent;
  int64_t in_stride;
  int64_t out_stride;
};

// Some axes of the output, innermost first.
struct CopyAxes {
  // An axis that continues the last one in both tensors is merged with it.
  void Append(int64_t extent, int64_t in_stride, int64_t out_stride) {
    if (extent == 1) return;
    if (count > 0 && Continues(at[count - 1], in_stride, out_stride)) {
      at[count - 1].extent = kps::Divider<uint64_t>(at[count - 1].extent.divisor * extent);
    } else {
      at[count++] = {kps::Divider<uint64_t>(extent), in_stride, out_stride};
    }
  }

  // In the input, and in the output.
  HOSTDEVICE AlignedVector<uint64_t, 2> Offsets(uint64_t index) const {
    AlignedVector<uint64_t, 2> offsets{};
    PHI_NO_UNROLL
    for (int i = 0; i < count; ++i) {
      const auto split = at[i].extent.Divmod(index);
      offsets[0] += split[1] * at[i].in_stride;
      offsets[1] += split[1] * at[i].out_stride;
      index = split[0];
    }
    return offsets;
  }

  static bool Continues(const CopyAxis& inner, uint64_t in_stride, uint64_t out_stride) {
    return in_stride == inner.extent.divisor * inner.in_stride &&
           out_stride == inner.extent.divisor * inner.out_stride;
  }

  int count = 0;
  CopyAxis at[DDim::kMaxRank + 1] = {};
};

}  // namespace phi::funcs::detail
