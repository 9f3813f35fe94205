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
  int shared_bytes = 0;    // dynamic
};

namespace detail {

struct alignas(4) KernelSupport {
  // 0 until the kernel has been inspected.
  uint8_t max_cluster_blocks;
  bool is_hopper_code;
  uint16_t max_threads;
};

inline KernelSupport InspectKernel(const void* kernel, int device) {
  const backends::gpu::GPUDeviceGuard on_device(device);
  const backends::gpu::RelaxedCaptureGuard relaxed;
  cudaFuncAttributes attributes{};
  PADDLE_ENFORCE_GPU_SUCCESS(cudaFuncGetAttributes(&attributes, kernel));
  const auto max_threads = static_cast<uint16_t>(attributes.maxThreadsPerBlock);
  // sm_80 code also runs on Hopper, but it would neither wait for the prior kernel nor see its
  // cluster. So what counts is the code that was loaded, not the device.
  if (attributes.ptxVersion < 90) return {1, false, max_threads};

  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(1024);
  config.blockDim = dim3(attributes.maxThreadsPerBlock);
  int blocks = 1;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config));
  return {static_cast<uint8_t>(blocks < 1 ? 1 : blocks), true, max_threads};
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

inline int AllowAllSharedBytes(const void* kernel, int device) {
  const backends::gpu::GPUDeviceGuard on_device(device);
  const backends::gpu::RelaxedCaptureGuard relaxed;
  cudaFuncAttributes attributes{};
  PADDLE_ENFORCE_GPU_SUCCESS(cudaFuncGetAttributes(&attributes, kernel));
  int bytes = 0;
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           bytes - static_cast<int>(attributes.sharedSizeBytes)));
  return bytes;
}

// The most that one block can have. Past 48 KB a kernel has to ask, which the first call does.
template <auto kKernel>
int SharedBytesFor(int device) {
  static std::array<std::atomic<int>, INT8_MAX + 1> by_device;
  int bytes = by_device[device].load(std::memory_order_acquire);
  if (PHI_UNLIKELY(bytes == 0)) {
    bytes = AllowAllSharedBytes(reinterpret_cast<const void*>(kKernel), device);
    by_device[device].store(bytes, std::memory_order_release);
  }
  return bytes;
}

}  // namespace detail

// Of the code that was loaded for the device.
template <auto kKernel>
int MaxBlockThreads(const LaunchTarget& target) {
  return detail::SupportFor<kKernel>(target.device).max_threads;
}

// 1 where the kernel has no clusters.
template <auto kKernel>
int MaxClusterBlocks(const LaunchTarget& target) {
  return detail::SupportFor<kKernel>(target.device).max_cluster_blocks;
}

// Shared bytes to ask for and not use, so that an SM runs only so many blocks at once. Memory is
// slower with more loads in flight than it needs. That was measured on Hopper; older code gets 0.
template <auto kKernel>
int BallastFor(const LaunchTarget& target, int blocks_per_sm) {
  if (!detail::SupportFor<kKernel>(target.device).is_hopper_code) return 0;
  return detail::SharedBytesFor<kKernel>(target.device) / (blocks_per_sm + 1);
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
  config.dynamicSmemBytes = shape.shared_bytes;
  if (shape.shared_bytes > 0) detail::SharedBytesFor<kKernel>(target.device);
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
