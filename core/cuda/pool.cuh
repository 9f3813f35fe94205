// A context's default allocator. It is one of CUDA's stream-ordered pools, made on first use. On a
// device that has none, as many virtual GPUs do, it keeps blocks of cudaMalloc for their stream.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <mutex>
#include <vector>

#include "core/context/gpu_device.h"

namespace phi::detail {

class CudaPool : public std::enable_shared_from_this<CudaPool> {
 public:
  explicit CudaPool(int device);
  CudaPool(const CudaPool&) = delete;
  CudaPool& operator=(const CudaPool&) = delete;
  ~CudaPool();

  // Whether it can allocate inside a graph.
  bool IsStreamOrdered() const { return is_stream_ordered_; }

  // The device must be current. The block is released in the order of the same stream.
  Allocator::AllocationPtr Allocate(size_t bytes, const StreamHandle& stream);

 private:
  struct Block {
    void* data;
    size_t bytes;
    StreamHandle stream;
    unsigned long long capture;
    unsigned long long stream_id;  // unlike a handle, it is never reused
  };

  void TakeFromCudaPool(Block* block);
  void TakeIdleOrNew(Block* block);
  void Release(const Block& block);

  int device_;
  bool is_stream_ordered_;
  uint64_t reserve_bytes_;
  std::mutex mutex_;
  cudaMemPool_t pool_ = nullptr;
  std::vector<Block> idle_;  // released, but not yet given back to CUDA; the oldest first
};

}  // namespace phi::detail
