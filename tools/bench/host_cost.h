#pragma once

#include "phi/phi.h"

namespace phi::bench {

// Microseconds of host time to queue one launch.
struct HostCost {
  double bare_launch;  // of an empty kernel, with the same launch attributes
  double cpp_handle;
  double c_handle;
};

// The op is top_p_sampling on one short row, with its outputs allocated.
HostCost MeasureHostCost(const GPUContext& ctx);

}  // namespace phi::bench
