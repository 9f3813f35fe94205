// The Kernel Primitive API; see docs/primitives.md.
#pragma once

// IWYU pragma: begin_exports
#include "phi/primitives/atomics.cuh"
#include "phi/primitives/collectives.cuh"
#include "phi/primitives/data_movers.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/elementwise.cuh"
#include "phi/primitives/functors.h"
#include "phi/primitives/reduce_ops.cuh"
#include "phi/primitives/vector_convert.h"
// IWYU pragma: end_exports
