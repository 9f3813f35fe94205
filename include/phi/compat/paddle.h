// All that a kernel file ported from Paddle needs, which Paddle's own header paths lead to; see
// docs/guides/porting.md. It leaves out libphi's additions where it can, since such files define
// their helpers directly in namespace phi.
#pragma once

// IWYU pragma: begin_exports
#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "phi/compat/context_pool.h"
#include "phi/compat/dtypes.h"
#include "phi/compat/enforce.h"
#include "phi/compat/flags.h"
#include "phi/compat/macros.h"
#include "phi/compat/memory_utils.h"
#include "phi/compat/namespaces.h"
#include "phi/compat/registry.h"
#include "phi/compat/tensor_helpers.h"
#include "phi/core/copy.h"
#include "phi/core/logging.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/reduce.h"

#ifdef __CUDACC__
#include "phi/compat/cuda.cuh"
#include "phi/compat/kernel_primitive_api.cuh"
#include "phi/core/launch_config.cuh"
#endif
// IWYU pragma: end_exports
