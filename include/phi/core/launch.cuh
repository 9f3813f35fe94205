// The one way libphi launches a kernel: on the context's stream and device, checked, with clusters
// and programmatic dependent launch where the kernel was compiled for them.
//
// Internal names: MaxBlockThreads, SharedBytesToCapOccupancy, SmsInClusters.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "phi/core/cuda_guards.cuh"
#include "phi/core/launch_config.cuh"
#include "phi/core/launch_target.h"
#include "phi/primitives/cluster_limits.h"

namespace phi {

namespace detail {

// Calls kQuery(kernel, its attributes, device) once for each device. The answer is never 0.
template <auto kKernel, auto kQuery>
int AskOnce(int device) {
  static std::array<std::atomic<int>, INT8_MAX + 1> by_device;
  int answer = by_device[device].load(std::memory_order_acquire);
  if (PHI_UNLIKELY(answer == 0)) {
    const backends::gpu::GPUDeviceGuard on_device(device);
    const backends::gpu::RelaxedCaptureGuard relaxed;
    const auto* kernel = reinterpret_cast<const void*>(kKernel);
    cudaFuncAttributes attributes{};
    PADDLE_ENFORCE_GPU_SUCCESS(cudaFuncGetAttributes(&attributes, kernel));
    answer = kQuery(kernel, attributes, device);
    by_device[device].store(answer, std::memory_order_release);
  }
  return answer;
}

inline int PtxVersion(const void* /*kernel*/, const cudaFuncAttributes& attributes,
                      int /*device*/) {
  return attributes.ptxVersion;
}

inline int MostThreads(const void* /*kernel*/, const cudaFuncAttributes& attributes,
                       int /*device*/) {
  return attributes.maxThreadsPerBlock;
}

// Past 48 KB a kernel has to ask. Returns the dynamic bytes that a block may then have.
inline int AllowAllSharedBytes(const void* kernel, const cudaFuncAttributes& attributes,
                               int device) {
  int bytes = 0;
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  bytes -= static_cast<int>(attributes.sharedSizeBytes);
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  return bytes;
}

// It asks for the largest blocks, with all the shared memory, so the answer holds for any launch.
inline int LargestCluster(const void* kernel, const cudaFuncAttributes& attributes, int device) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(kps::kPortableClusterBlocks);
  config.blockDim = dim3(attributes.maxThreadsPerBlock);
  config.dynamicSmemBytes = AllowAllSharedBytes(kernel, attributes, device);
  int blocks = 1;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config));
  return std::clamp(blocks, 1, kps::kPortableClusterBlocks);
}

// The blocks of a cluster spread over idle SMs, but share those that there are. By default, it
// would wait until each could have its own.
inline cudaLaunchAttribute SharesSms() {
  cudaLaunchAttribute policy{};
  policy.id = cudaLaunchAttributeClusterSchedulingPolicyPreference;
  policy.val.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicyLoadBalancing;
  return policy;
}

// For clusters of more than 8 blocks, a kernel has to ask. Returns the most that it may then have.
inline int AllowLargeClusters(const void* kernel, const cudaFuncAttributes& /*attributes*/,
                              int /*device*/) {
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  return kps::kMostClusterBlocks;
}

template <int kThreads, int kSharedBytes>
int LargestClusterOf(const void* kernel, const cudaFuncAttributes& attributes, int device) {
  AllowAllSharedBytes(kernel, attributes, device);
  AllowLargeClusters(kernel, attributes, device);
  cudaLaunchAttribute policy = SharesSms();
  const cudaLaunchConfig_t config{
      kps::kMostClusterBlocks, kThreads, kSharedBytes, nullptr, &policy, 1};
  int blocks = 1, per_sm = 1;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config));
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, kernel, kThreads, kSharedBytes));
  return std::clamp(blocks, 1, per_sm >= 2 ? kps::kMostClusterBlocks : kps::kPortableClusterBlocks);
}

// One more than the clusters that run at once, when each block takes a whole SM.
template <int kBlocks>
int ResidentClusters(const void* kernel, const cudaFuncAttributes& attributes, int device) {
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {kBlocks, 1, 1};
  const auto bytes = static_cast<size_t>(AllowAllSharedBytes(kernel, attributes, device));
  const cudaLaunchConfig_t config{kBlocks, 1, bytes, nullptr, &cluster, 1};
  int clusters = 0;
  if (LargestCluster(kernel, attributes, device) >= kBlocks)
    PADDLE_ENFORCE_GPU_SUCCESS(cudaOccupancyMaxActiveClusters(&clusters, kernel, &config));
  return clusters + 1;
}

// sm_80 code also runs on Hopper, but it would neither wait for the prior kernel nor see its
// cluster. So what counts is the code that was loaded, not the device.
template <auto kKernel>
bool IsHopperCode(int device) {
  return AskOnce<kKernel, PtxVersion>(device) >= 90;
}

}  // namespace detail

// Of the code that was loaded for the device.
template <auto kKernel>
int MaxBlockThreads(const LaunchTarget& target) {
  return detail::AskOnce<kKernel, detail::MostThreads>(target.device);
}

// Of dynamic shared memory, for one block.
template <auto kKernel>
int MaxSharedBytes(const LaunchTarget& target) {
  return detail::AskOnce<kKernel, detail::AllowAllSharedBytes>(target.device);
}

// For blocks of any size. 1 where the kernel has no clusters.
template <auto kKernel>
int MaxClusterBlocks(const LaunchTarget& target) {
  if (!detail::IsHopperCode<kKernel>(target.device)) return 1;
  return detail::AskOnce<kKernel, detail::LargestCluster>(target.device);
}

// The same for blocks of up to this size, of which a cluster may have more.
template <auto kKernel, int kThreads, int kSharedBytes = 0>
int MaxClusterBlocks(const LaunchTarget& target) {
  if (!detail::IsHopperCode<kKernel>(target.device)) return 1;
  return detail::AskOnce<kKernel, detail::LargestClusterOf<kThreads, kSharedBytes>>(target.device);
}

// How many SMs clusters of this size can keep busy, with a block on each. For Hopper code.
template <auto kKernel, int kBlocks>
int SmsInClusters(const LaunchTarget& target) {
  return kBlocks * (detail::AskOnce<kKernel, detail::ResidentClusters<kBlocks>>(target.device) - 1);
}

// Shared bytes to ask for and not use, so that an SM runs only so many blocks at once. Memory is
// slower with more loads in flight than it needs. That was measured on Hopper; older code gets 0.
template <auto kKernel>
int SharedBytesToCapOccupancy(const LaunchTarget& target, int blocks_per_sm) {
  if (!detail::IsHopperCode<kKernel>(target.device)) return 0;
  return MaxSharedBytes<kKernel>(target) / (blocks_per_sm + 1);
}

// A GPUContext is a target. The kernel must begin with kps::WaitForPriorKernel(). A shape with no
// blocks launches nothing.
template <auto kKernel, typename... Arguments>
void Launch(const LaunchTarget& target, const LaunchShape& shape, Arguments&&... arguments) {
  if (shape.blocks == 0) return;
  PADDLE_ENFORCE_LE(shape.blocks, INT32_MAX, errors::OutOfRange("a launch has too many blocks"));
  const backends::gpu::GPUDeviceGuard on_device(target.device);

  std::array<cudaLaunchAttribute, 3> attributes{};
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = shape.threads;
  config.dynamicSmemBytes = shape.shared_bytes;
  if (shape.shared_bytes > 0) MaxSharedBytes<kKernel>(target);
  config.stream = target.stream;
  config.attrs = attributes.data();
  if (shape.cluster_blocks > 1) {
    cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
    const bool is_large = shape.cluster_blocks > kps::kPortableClusterBlocks;
    if (is_large) detail::AskOnce<kKernel, detail::AllowLargeClusters>(target.device);
    // A launch that fills the card is a few percent faster without it, and a portable cluster finds
    // enough SMs even on part of one.
    if (is_large || shape.blocks <= target.sm_count / 2)
      attributes[config.numAttrs++] = detail::SharesSms();
  }
  if (detail::IsHopperCode<kKernel>(target.device) && target.dependent_launch) {
    cudaLaunchAttribute& overlap = attributes[config.numAttrs++];
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
  }
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaLaunchKernelEx(&config, kKernel, std::forward<Arguments>(arguments)...));
}

}  // namespace phi
