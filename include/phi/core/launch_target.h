#pragma once

#include "phi/core/gpu_context.h"

namespace phi {

// Where a kernel is launched: as much of a GPUContext as code that has only a stream can supply.
struct PHI_API LaunchTarget {
  LaunchTarget(const GPUContext& ctx)
      : stream(ctx.stream()),
        sm_count(ctx.GetSMCount()),
        device(ctx.GetPlace().GetDeviceId()),
        dependent_launch(ctx.uses_dependent_launch()) {}
  // On the current device, with FLAGS_use_dependent_launch.
  explicit LaunchTarget(gpuStream_t bare_stream);

  gpuStream_t stream;
  int sm_count;
  int8_t device;
  bool dependent_launch;
};

}  // namespace phi
