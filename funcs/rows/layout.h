// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>
#include <optional>

#include "phi/core/dense_tensor.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::funcs {

// Where the rows of a tensor start. They lie a stride apart, with an extra jump after each group,
// which is enough for heads sliced out of a packed QKV tensor.
struct PHI_API RowLayout {
  // A row is the axes from `axis` on. Nothing if those are not contiguous, or the axes before them
  // need more than two strides.
  static std::optional<RowLayout> Of(const DenseTensorMeta& meta, int axis);

  HOSTDEVICE int64_t Offset(int64_t row) const {
    if (jump == 0) return row * stride;
    return row * stride + static_cast<int64_t>(group.Div(row)) * jump;
  }

  int64_t stride = 0;
  int64_t jump = 0;
  kps::Divider<uint64_t> group{};
};

// The default has null rows.
template <typename T>
struct Rows {
  HOSTDEVICE T* operator[](int64_t row) const { return data + layout.Offset(row); }

  // Whether every row starts at a multiple of `width` elements.
  bool AreAlignedTo(int width, size_t element_bytes = sizeof(T)) const {
    return kps::IsAligned(data, width * element_bytes) &&
           (layout.stride | layout.jump) % width == 0;
  }

  T* data = nullptr;
  RowLayout layout{};
};

}  // namespace phi::funcs
