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

}  // namespace phi::funcs
