// What the runtime's CUDA files share.
#pragma once

#include "phi/core/cuda_guards.cuh"
#include "phi/core/logging.h"

namespace phi::detail {

// Runs clean-up from a destructor, which may be called during a capture or at exit.
template <typename Function>
void CleanUp(int device, Function release) noexcept {
  int current = 0;
  if (cudaGetDevice(&current) != cudaSuccess) return;  // CUDA has shut down, and freed everything
  try {
    const backends::gpu::GPUDeviceGuard on_device(device);
    const backends::gpu::RelaxedCaptureGuard relaxed;
    release();
  } catch (const std::exception& error) {
    logging::Write(logging::Severity::kWARNING, __FILE__, __LINE__, error.what());
  }
}

// A number for the capture that `stream` is in; 0 for none.
inline unsigned long long CaptureOf(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamGetCaptureInfo(stream, &status, &id));
  return status == cudaStreamCaptureStatusNone ? 0 : id + 1;
}

}  // namespace phi::detail
