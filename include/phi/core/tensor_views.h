// Other ways to see a tensor's memory. As with a Slice, an op writes through such a view, and never
// replaces its memory.
#pragma once

#include <cstdint>

#include "phi/core/dense_tensor.h"

namespace phi {

// The same elements in another shape. The tensor must be contiguous. One extent may be -1, for
// whatever is left.
PHI_API DenseTensor Reshaped(const DenseTensor& tensor, DDim dims);

// The elements at `index` on `axis`, without that axis. A negative axis counts from the end.
PHI_API DenseTensor Select(const DenseTensor& tensor, int axis, int64_t index);

// The elements in [begin, end) on `axis`.
PHI_API DenseTensor Narrow(const DenseTensor& tensor, int axis, int64_t begin, int64_t end);

}  // namespace phi
