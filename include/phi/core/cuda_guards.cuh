// Error checks and scoped settings for code that calls the CUDA runtime. They are inline because
// each module links its own static runtime, with its own last error.
#pragma once

#include <cuda_runtime.h>

#include "phi/common/enforce.h"

namespace phi::detail {

[[noreturn]] inline void ThrowCudaError(cudaError_t status, const char* call, const char* file,
                                        int line) {
  cudaGetLastError();  // or a later, innocent call would report it again
  const ErrorCode code =
      status == cudaErrorMemoryAllocation ? ErrorCode::RESOURCE_EXHAUSTED : ErrorCode::EXTERNAL;
  throw EnforceNotMet({code, Sprintf("CUDA reports \"%s\" (%s)", cudaGetErrorString(status),
                                     cudaGetErrorName(status))},
                      file, line, call);
}

}  // namespace phi::detail

#define PADDLE_ENFORCE_GPU_SUCCESS(call)                                    \
  do {                                                                      \
    const cudaError_t phi_status = (call);                                  \
    if (PHI_UNLIKELY(phi_status != cudaSuccess)) {                          \
      ::phi::detail::ThrowCudaError(phi_status, #call, __FILE__, __LINE__); \
    }                                                                       \
  } while (false)

namespace phi::backends::gpu {

// Makes `device` current, and then restores the caller's.
class GPUDeviceGuard {
 public:
  explicit GPUDeviceGuard(int device) : device_(device) {
    PADDLE_ENFORCE_GPU_SUCCESS(cudaGetDevice(&previous_));
    if (previous_ != device_) PADDLE_ENFORCE_GPU_SUCCESS(cudaSetDevice(device_));
  }
  GPUDeviceGuard(const GPUDeviceGuard&) = delete;
  GPUDeviceGuard& operator=(const GPUDeviceGuard&) = delete;
  ~GPUDeviceGuard() {
    if (previous_ != device_) cudaSetDevice(previous_);
  }

 private:
  int device_;
  int previous_ = 0;
};

// Allows this thread the calls, such as cudaMalloc, that would otherwise void a capture under way.
class RelaxedCaptureGuard {
 public:
  RelaxedCaptureGuard() { PADDLE_ENFORCE_GPU_SUCCESS(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  RelaxedCaptureGuard(const RelaxedCaptureGuard&) = delete;
  RelaxedCaptureGuard& operator=(const RelaxedCaptureGuard&) = delete;
  ~RelaxedCaptureGuard() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace phi::backends::gpu
