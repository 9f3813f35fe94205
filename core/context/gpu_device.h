// All that the runtime asks of a GPU. core/cuda/device.cu implements it, and no_gpu.cc stands in
// for that file in a build without CUDA.
#pragma once

#include <functional>
#include <memory>

#include "phi/core/gpu_context.h"

namespace phi::detail {

// It owns the stream, unless the stream is the engine's.
using StreamHandle = std::shared_ptr<CUstream_st>;

class GpuDevice {
 public:
  static std::shared_ptr<GpuDevice> Open(int id);

  virtual ~GpuDevice() = default;

  virtual const GpuProperties& properties() const = 0;

  virtual StreamHandle CreateStream(int priority) = 0;
  virtual bool IsCapturing(gpuStream_t stream) = 0;
  virtual void Wait(gpuStream_t stream) = 0;
  virtual void WaitForAllStreams() = 0;
  // Later work on `stream` will follow the work that is now on `leader`.
  virtual void OrderAfter(gpuStream_t stream, gpuStream_t leader) = 0;

  // An executable graph of what `work` puts on the stream.
  virtual std::shared_ptr<void> Capture(gpuStream_t stream, const std::function<void()>& work) = 0;
  virtual void Replay(void* executable, gpuStream_t stream) = 0;

  // From the context's pool. The block is released in the order of the same stream.
  virtual Allocator::AllocationPtr Allocate(size_t bytes, const StreamHandle& stream) = 0;
  virtual void CopyAsync(void* destination, const void* source, size_t bytes,
                         gpuStream_t stream) = 0;
  // Moves a word to `destination` and leaves 0, atomically, since other streams may be setting
  // bits.
  virtual void TakeWordAsync(uint32_t* word, uint32_t* destination, gpuStream_t stream) = 0;

  // State is long-lived, zeroed memory. Both calls are done on return, and may be made during a
  // capture without becoming part of it.
  virtual std::shared_ptr<void> AllocateState(size_t bytes) = 0;
  virtual void WriteState(void* state, const void* source, size_t bytes) = 0;
  // If `stream` is being captured, the graph keeps `state` alive, since it may outlive the context.
  virtual void KeepForGraph(const std::shared_ptr<void>& state, gpuStream_t stream) = 0;
};

// A named span of this thread's time, for profilers (NVTX).
void PushTraceRange(const char* name);
void PopTraceRange();

}  // namespace phi::detail
