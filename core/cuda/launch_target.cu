#include <algorithm>

#include "phi/core/cuda_guards.cuh"
#include "phi/core/flag_macros.h"
#include "phi/core/launch_target.h"

PHI_DECLARE_bool(use_dependent_launch);

phi::LaunchTarget::LaunchTarget(gpuStream_t bare_stream)
    : stream(bare_stream), sm_count(0), device(0), dependent_launch(FLAGS_use_dependent_launch) {
  const int current = std::max(detail::DeviceOfThread(), 0);
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, current));
  device = static_cast<int8_t>(current);
}
