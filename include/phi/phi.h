// libphi for engines: tensors, contexts and the registry. Plain C++17, with no CUDA, glog or
// gflags header.
#pragma once

// IWYU pragma: begin_exports
#include "phi/common/data_type.h"
#include "phi/common/enforce.h"
#include "phi/common/optional.h"
#include "phi/core/build_info.h"
#include "phi/core/comm_context.h"
#include "phi/core/copy.h"
#include "phi/core/cpu_context.h"
#include "phi/core/dense_tensor.h"
#include "phi/core/flags.h"
#include "phi/core/gpu_context.h"
#include "phi/core/gpu_graph.h"
#include "phi/core/kernel_factory.h"
#include "phi/core/op.h"
#include "phi/core/tensor_views.h"
// IWYU pragma: end_exports
