// The one way libphi launches a kernel: on the context's stream and device, checked, with clusters
// and programmatic dependent launch where the kernel was compiled for them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "phi/core/cuda_guards.cuh"
#include "phi/core/launch_target.h"

namespace phi {

struct LaunchShape {
  int64_t blocks;
  dim3 threads;
  int cluster_blocks = 1;  // at most MaxClusterBlocks, and a divisor of `blocks`
};

namespace detail {

struct alignas(2) KernelSupport {
  // 0 until the kernel has been inspected.
  uint8_t max_cluster_blocks;
  bool is_hopper_code;
};

inline KernelSupport InspectKernel(const void* kernel, int device) {
  const backends::gpu::GPUDeviceGuard on_device(device);
  const backends::gpu::RelaxedCaptureGuard relaxed;
  cudaFuncAttributes attributes{};
  PADDLE_ENFORCE_GPU_SUCCESS(cudaFuncGetAttributes(&attributes, kernel));
  // sm_80 code also runs on Hopper, but it would neither wait for the prior kernel nor see its
  // cluster. So what counts is the code that was loaded, not the device.
  if (attributes.ptxVersion < 90) return {1, false};

  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(1024);
  config.blockDim = dim3(attributes.maxThreadsPerBlock);
  int blocks = 1;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config));
  return {static_cast<uint8_t>(blocks < 1 ? 1 : blocks), true};
}

template <auto kKernel>
KernelSupport SupportFor(int device) {
  static std::array<std::atomic<KernelSupport>, INT8_MAX + 1> by_device;
  KernelSupport support = by_device[device].load(std::memory_order_acquire);
  if (PHI_UNLIKELY(support.max_cluster_blocks == 0)) {
    support = InspectKernel(reinterpret_cast<const void*>(kKernel), device);
    by_device[device].store(support, std::memory_order_release);
  }
  return support;
}

}  // namespace detail

// 1 where the kernel has no clusters.
template <auto kKernel>
int MaxClusterBlocks(const LaunchTarget& target) {
  return detail::SupportFor<kKernel>(target.device).max_cluster_blocks;
}

// A GPUContext is a target. The kernel must begin with kps::WaitForPriorKernel(). A shape with no
// blocks launches nothing.
template <auto kKernel, typename... Arguments>
void Launch(const LaunchTarget& target, const LaunchShape& shape, Arguments&&... arguments) {
  if (shape.blocks == 0) return;
  PADDLE_ENFORCE_LE(shape.blocks, INT32_MAX, errors::OutOfRange("a launch has too many blocks"));
  const backends::gpu::GPUDeviceGuard on_device(target.device);

  std::array<cudaLaunchAttribute, 2> attributes{};
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = shape.threads;
  config.stream = target.stream;
  config.attrs = attributes.data();
  if (shape.cluster_blocks > 1) {
    cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
  }
  if (detail::SupportFor<kKernel>(target.device).is_hopper_code && target.dependent_launch) {
    cudaLaunchAttribute& overlap = attributes[config.numAttrs++];
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
  }
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaLaunchKernelEx(&config, kKernel, std::forward<Arguments>(arguments)...));
}

}  // namespace phi
