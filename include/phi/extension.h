// libphi for kernel authors: all of phi.h, with registration, checks, launchers, logging and
// flags. Under nvcc it adds the launch helpers and the primitives.
#pragma once

// IWYU pragma: begin_exports
#include "phi/core/argument_checks.h"
#include "phi/core/flag_macros.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/logging.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/fill.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/gaussian_distribution.h"
#include "phi/funcs/random_fill.h"
#include "phi/funcs/reduce.h"
#include "phi/funcs/row_engine.h"
#include "phi/funcs/unary_op.h"
#include "phi/funcs/uniform_distribution.h"
#include "phi/phi.h"
#include "phi/primitives/functors.h"

#ifdef __CUDACC__
#include "phi/core/launch.cuh"
#include "phi/core/launch_config.cuh"
#include "phi/primitives/kps.cuh"
#endif
// IWYU pragma: end_exports
