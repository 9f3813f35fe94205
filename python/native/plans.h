#pragma once

#include <vector>

#include "python/native/bound_op.h"

namespace phi::python {

// What has to be allocated before a call.
struct Plan {
  std::vector<phi_shape> shapes;
  size_t workspace_bytes = 0;
};

// An engine makes the same few calls again and again, so their plans are remembered. The caller
// holds the GIL.
Plan PlanOf(const BoundOp& bound, phi_context* context, const phi_arguments& arguments);

}  // namespace phi::python
