// Grids and blocks: Paddle's helpers, which serve Launch and <<<...>>> alike.
#pragma once

#include <algorithm>
#include <cstdint>

#include "phi/common/numeric.h"
#include "phi/core/cuda_guards.cuh"
#include "phi/core/dense_tensor.h"
#include "phi/core/gpu_context.h"
#include "phi/primitives/aligned_vector.h"

// A grid-stride loop over [0, n), as in CUDA_KERNEL_LOOP(i, n) { ... }. The count behind it has 64
// bits, so it ends even when the last step overflows `type`. With n past 2^31, use int64_t.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments declare a variable.
#define CUDA_KERNEL_LOOP_TYPE(i, n, type) for (type i : ::phi::detail::GridStride<type>(n))
// NOLINTEND(bugprone-macro-parentheses)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

namespace phi {

inline constexpr int PADDLE_CUDA_NUM_THREADS = 512;

struct LaunchShape {
  int64_t blocks;
  dim3 threads;
  int cluster_blocks = 1;  // at most MaxClusterBlocks, and a divisor of `blocks`
  int shared_bytes = 0;    // dynamic
};

namespace detail {

// A range, and its own iterator.
template <typename Index>
class GridStride {
 public:
  __device__ explicit GridStride(int64_t end)
      : index_(int64_t{blockIdx.x} * blockDim.x + threadIdx.x), end_(end) {}

  __device__ GridStride begin() const { return *this; }
  __device__ int64_t end() const { return end_; }
  __device__ bool operator!=(int64_t end) const { return index_ < end; }
  __device__ void operator++() { index_ += int64_t{gridDim.x} * blockDim.x; }
  __device__ Index operator*() const { return static_cast<Index>(index_); }

 private:
  int64_t index_;
  int64_t end_;
};

}  // namespace detail

inline int GetVectorizedSize(const DenseTensor* tensor) {
  return VisitDataType(tensor->dtype(), [&](auto zero) {
    return GetVectorizedSize(tensor->data<decltype(zero)>());
  });
}

namespace backends::gpu {

using numeric::DivUp;

struct GpuLaunchConfig {
  size_t GetBlockSize() const { return Volume(thread_per_block); }
  size_t GetGridSize() const { return Volume(block_per_grid); }
  size_t GetThreadNum() const { return GetBlockSize() * GetGridSize(); }
  // For Launch, whose grids have one axis.
  operator LaunchShape() const {
    PADDLE_ENFORCE_EQ(GetGridSize(), block_per_grid.x,
                      errors::InvalidArgument("Launch takes a grid along x alone"));
    return {block_per_grid.x, thread_per_block};
  }

  dim3 thread_per_block{1, 1, 1};
  dim3 block_per_grid{1, 1, 1};
  int compute_capability = 0;

 private:
  static size_t Volume(const dim3& extents) { return size_t{extents.x} * extents.y * extents.z; }
};

// Upwards, and within 32 to 1024.
inline int RoundToPowerOfTwo(int64_t n) {
  int power = 32;
  while (power < n && power < 1024) power *= 2;
  return power;
}

inline void LimitGridDim(const GPUContext& ctx, dim3* grid) {
  const auto [x, y, z] = ctx.GetCUDAMaxGridDimSize();
  *grid = dim3(std::min(grid->x, x), std::min(grid->y, y), std::min(grid->z, z));
}

// For a kernel that is tuned for one size of block: a thread along x for each `vec_size` elements.
// The kernel needs no grid-stride loop, since Launch refuses too many blocks. No elements make
// no blocks, which Launch skips.
inline LaunchShape GetGpuLaunchConfig1D(dim3 threads, int64_t numel, int64_t vec_size = 1) {
  return {numel == 0 ? 0 : (numel - 1) / (threads.x * vec_size) + 1, threads};
}

// Paddle's form: a thread for each `vec_size` elements, as far as the device's grid goes, in blocks
// small enough to give every SM a few. No elements get one block, so that the result can always be
// launched.
inline GpuLaunchConfig GetGpuLaunchConfig1D(const GPUContext& ctx, int64_t numel,
                                            int vec_size = 1) {
  PADDLE_ENFORCE(numel >= 0 && vec_size > 0,
                 errors::InvalidArgument("GetGpuLaunchConfig1D: numel must not be negative, and "
                                         "vec_size must be positive, but they are %d and %d",
                                         numel, vec_size));
  const int64_t most = std::min(PADDLE_CUDA_NUM_THREADS, ctx.GetMaxThreadsPerBlock());
  const int64_t per_sm = numel / vec_size / ctx.GetSMCount();
  const int64_t wanted = per_sm / 2 < most ? per_sm / 2 : std::min(per_sm / 4, most);
  const int threads = std::max(RoundToPowerOfTwo(wanted), 64);
  const int64_t blocks =
      GetGpuLaunchConfig1D(threads, std::max<int64_t>(numel, 1), vec_size).blocks;

  GpuLaunchConfig config;
  config.thread_per_block.x = threads;
  config.block_per_grid.x = std::min<int64_t>(blocks, ctx.GetCUDAMaxGridDimSize()[0]);
  config.compute_capability = ctx.GetComputeCapability();
  return config;
}

// No more threads than the device holds at once, so the kernel must stride on both axes.
inline GpuLaunchConfig GetGpuLaunchConfig2D(const GPUContext& ctx, int64_t x, int64_t y) {
  PADDLE_ENFORCE(
      x > 0 && y > 0,
      errors::InvalidArgument(
          "GetGpuLaunchConfig2D: x and y must be positive, but they are %d and %d", x, y));
  constexpr int64_t kThreads = 256;
  const int64_t columns = std::min(x, kThreads);
  const int64_t rows = kThreads / columns;
  const int64_t resident = std::max<int64_t>(ctx.GetMaxPhysicalThreadCount() / kThreads, 1);
  const int64_t across = std::min((x - 1) / columns + 1, resident);

  GpuLaunchConfig config;
  config.thread_per_block = dim3(columns, rows);
  config.block_per_grid = dim3(across, std::min(resident / across, std::max<int64_t>(y / rows, 1)));
  config.compute_capability = ctx.GetComputeCapability();
  return config;
}

inline int GetCurrentDeviceId() {
  int device = 0;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaGetDevice(&device));
  return device;
}

inline void GpuMemsetAsync(void* destination, int value, size_t bytes, gpuStream_t stream) {
  PADDLE_ENFORCE_GPU_SUCCESS(cudaMemsetAsync(destination, value, bytes, stream));
}

inline void GpuMemcpyAsync(void* destination, const void* source, size_t bytes, cudaMemcpyKind kind,
                           gpuStream_t stream) {
  PADDLE_ENFORCE_GPU_SUCCESS(cudaMemcpyAsync(destination, source, bytes, kind, stream));
}

}  // namespace backends::gpu

using backends::gpu::GetGpuLaunchConfig1D;

}  // namespace phi
