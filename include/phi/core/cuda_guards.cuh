// Error checks and scoped settings for code that calls the CUDA runtime. They are inline because
// each module links its own static runtime, with its own last error.
//
// Internal names: PHI_DRIVER_CALL, RelaxedCaptureGuard.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <type_traits>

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

// Calls a function of CUDA 12.0's driver API. It is looked up at run time, so nothing links to the
// driver. The Signature is spelt out because cuda.h renames functions as they change.
#define PHI_DRIVER_CALL(name, Signature, ...)                         \
  [] {                                                                \
    static void* const function = ::phi::detail::FindInDriver(#name); \
    return reinterpret_cast<std::add_pointer_t<Signature>>(function); \
  }()(__VA_ARGS__)

namespace phi::detail {

inline void* FindInDriver(const char* name) {
  void* function = nullptr;
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  PADDLE_ENFORCE_NOT_NULL(function, errors::Unavailable("the NVIDIA driver has no %s", name));
  return function;
}

inline CUcontext ContextOfThread() {
  CUcontext context = nullptr;
  PHI_DRIVER_CALL(cuCtxGetCurrent, CUresult(CUcontext*), &context);
  return context;
}

// The device of this thread's context, or -1 if it has none, where cudaGetDevice would say 0.
inline int DeviceOfThread() {
  // Without a context cuCtxGetDevice fails, which compute-sanitizer would count as an error.
  if (ContextOfThread() == nullptr) return -1;
  CUdevice device = 0;
  return PHI_DRIVER_CALL(cuCtxGetDevice, CUresult(CUdevice*), &device) == CUDA_SUCCESS ? device
                                                                                       : -1;
}

}  // namespace phi::detail

namespace phi::backends::gpu {

// Makes `device` current, and then restores the caller's context, which may be a green one or none.
// Restoring by cudaSetDevice would instead create a primary context, and take memory on that GPU.
class GPUDeviceGuard {
 public:
  explicit GPUDeviceGuard(int device) {
    if (detail::DeviceOfThread() == device) return;
    previous_ = detail::ContextOfThread();
    static void* const set_current = detail::FindInDriver("cuCtxSetCurrent");
    restore_ = reinterpret_cast<decltype(restore_)>(set_current);
    PADDLE_ENFORCE_GPU_SUCCESS(cudaSetDevice(device));
  }
  GPUDeviceGuard(const GPUDeviceGuard&) = delete;
  GPUDeviceGuard& operator=(const GPUDeviceGuard&) = delete;
  ~GPUDeviceGuard() {
    if (restore_ != nullptr) restore_(previous_);
  }

 private:
  CUresult (*restore_)(CUcontext) = nullptr;  // looked up beforehand, since that can throw
  CUcontext previous_ = nullptr;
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
