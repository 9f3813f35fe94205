#include <algorithm>

#include "core/cuda/calls.cuh"
#include "core/cuda/pool.cuh"
#include "phi/core/flag_macros.h"

PHI_DECLARE_uint64(gpu_pool_reserve_mb);
PHI_DECLARE_bool(use_cuda_memory_pool);

namespace phi::detail {
namespace {

bool HasMemoryPools(int device) {
  int is_supported = 0;
  PADDLE_ENFORCE_GPU_SUCCESS(
      cudaDeviceGetAttribute(&is_supported, cudaDevAttrMemoryPoolsSupported, device));
  return is_supported != 0;
}

}  // namespace

CudaPool::CudaPool(int device)
    : device_(device),
      is_stream_ordered_(FLAGS_use_cuda_memory_pool && HasMemoryPools(device)),
      reserve_bytes_(FLAGS_gpu_pool_reserve_mb << 20) {}

CudaPool::~CudaPool() {
  CleanUp(device_, [&] {
    for (const Block& block : idle_) PADDLE_ENFORCE_GPU_SUCCESS(cudaFree(block.data));
    if (pool_ != nullptr) PADDLE_ENFORCE_GPU_SUCCESS(cudaMemPoolDestroy(pool_));
  });
}

Allocator::AllocationPtr CudaPool::Allocate(size_t bytes, const StreamHandle& stream) {
  Block block{nullptr, bytes, stream, CaptureOf(stream.get()), 0};
  {
    const std::lock_guard lock(mutex_);
    is_stream_ordered_ ? TakeFromCudaPool(&block) : TakeIdleOrNew(&block);
  }
  return {new Allocation(block.data, bytes, GPUPlace(device_)),
          [self = shared_from_this(), block](Allocation* allocation) {
            delete allocation;
            CleanUp(self->device_, [&] { self->Release(block); });
          }};
}

void CudaPool::TakeFromCudaPool(Block* block) {
  if (pool_ == nullptr) {
    // A pool of our own, so that its settings do not change the engine's default pool.
    cudaMemPoolProps settings{};
    settings.allocType = cudaMemAllocationTypePinned;
    settings.location = {cudaMemLocationTypeDevice, device_};
    PADDLE_ENFORCE_GPU_SUCCESS(cudaMemPoolCreate(&pool_, &settings));
    PADDLE_ENFORCE_GPU_SUCCESS(
        cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &reserve_bytes_));
  }
  cudaStream_t stream = block->stream.get();
  for (auto idle = idle_.begin(); block->capture == 0 && idle != idle_.end();) {
    if (idle->stream.get() == stream) {
      PADDLE_ENFORCE_GPU_SUCCESS(cudaFreeAsync(idle->data, stream));
      idle = idle_.erase(idle);
    } else {
      ++idle;
    }
  }
  PADDLE_ENFORCE_GPU_SUCCESS(cudaMallocFromPoolAsync(&block->data, block->bytes, pool_, stream));
}

// Work that used an idle block may still be running, so only the same stream can have it again.
void CudaPool::TakeIdleOrNew(Block* block) {
  PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamGetId(block->stream.get(), &block->stream_id));
  const auto fitting = std::find_if(idle_.begin(), idle_.end(), [&](const Block& idle) {
    return idle.stream_id == block->stream_id && idle.bytes >= block->bytes &&
           idle.bytes / 2 <= block->bytes;
  });
  if (fitting != idle_.end()) {
    *block = *fitting;
    idle_.erase(fitting);
    return;
  }
  uint64_t idle_bytes = 0;
  for (const Block& idle : idle_) idle_bytes += idle.bytes;
  while (idle_bytes > reserve_bytes_) {
    PADDLE_ENFORCE_GPU_SUCCESS(cudaFree(idle_.front().data));  // which waits for the device
    idle_bytes -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }
  PADDLE_ENFORCE_GPU_SUCCESS(cudaMalloc(&block->data, block->bytes));
}

void CudaPool::Release(const Block& block) {
  if (is_stream_ordered_ && CaptureOf(block.stream.get()) == block.capture) {
    PADDLE_ENFORCE_GPU_SUCCESS(cudaFreeAsync(block.data, block.stream.get()));
  } else if (block.capture == 0) {
    // With a pool, its stream is now capturing, and a graph cannot free what it did not allocate.
    const std::lock_guard lock(mutex_);
    idle_.push_back(block);
  }
}

}  // namespace phi::detail
