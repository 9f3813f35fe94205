// The Kernel Primitive API, which the manual describes under Primitives.
#pragma once

// IWYU pragma: begin_exports
#include "phi/primitives/atomics.cuh"
#include "phi/primitives/collectives.cuh"
#include "phi/primitives/computed_once.h"
#include "phi/primitives/data_movers.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/elementwise.cuh"
#include "phi/primitives/fixed_point_sum.cuh"
#include "phi/primitives/functors.h"
#include "phi/primitives/reduce_ops.cuh"
#include "phi/primitives/reduce_team.cuh"
#include "phi/primitives/vector_convert.h"
#include "phi/primitives/vector_split.h"
// IWYU pragma: end_exports
