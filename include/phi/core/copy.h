#pragma once

#include "phi/core/device_context.h"

namespace phi {

// Gives `destination` the shape, dtype and contents of the contiguous `source`, in `place`. A copy
// that involves a GPU needs that GPU's context, and runs on its stream. It is done on return if
// `blocking` is set or `place` is the CPU.
PHI_API void Copy(const DeviceContext& ctx, const DenseTensor& source, const Place& place,
                  bool blocking, DenseTensor* destination);

}  // namespace phi
