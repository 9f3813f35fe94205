#include "phi/funcs/rows/layout.h"

namespace phi::funcs {

std::optional<RowLayout> RowLayout::Of(const DenseTensorMeta& meta, int axis) {
  if (meta.dims.min() == 0) return RowLayout{};
  // From the inside out: the row, a group of rows, and the groups.
  struct Level {
    int64_t extent = 1;
    int64_t stride = 0;
  } levels[3] = {{1, 1}};
  int level = 0;
  for (int i = meta.dims.size() - 1; i >= 0; --i) {
    if (meta.dims[i] == 1) continue;
    const bool continues = meta.strides[i] == levels[level].extent * levels[level].stride;
    if (i >= axis && !continues) return std::nullopt;
    if (i < axis && (level == 0 || !continues)) {
      if (++level == 3) return std::nullopt;
      levels[level].stride = meta.strides[i];
    }
    levels[level].extent *= meta.dims[i];
  }
  const auto [rows_in_group, stride] = levels[1];
  if (level < 2) return RowLayout{stride};
  return RowLayout{stride, levels[2].stride - rows_in_group * stride,
                   kps::Divider<uint64_t>(rows_in_group)};
}

// Each axis has to step over all that the axes of smaller stride can reach.
bool MayOverlapItself(const DenseTensorMeta& meta) {
  if (meta.is_contiguous()) return false;
  for (int axis = 0; axis < meta.dims.size(); ++axis) {
    int64_t reach = 0;
    for (int other = 0; other < meta.dims.size(); ++other) {
      if (other == axis || meta.strides[other] > meta.strides[axis]) continue;
      reach += (meta.dims[other] - 1) * meta.strides[other];
    }
    if (meta.dims[axis] > 1 && meta.strides[axis] <= reach) return true;
  }
  return false;
}

}  // namespace phi::funcs
