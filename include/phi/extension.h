// libphi for kernel authors: all of phi.h, with registration, checks, logging and flags. Under nvcc
// it adds the launch helper.
#pragma once

// IWYU pragma: begin_exports
#include "phi/core/argument_checks.h"
#include "phi/core/flag_macros.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/logging.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/phi.h"

#ifdef __CUDACC__
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#endif
// IWYU pragma: end_exports
