#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "core/context/gpu_device.h"
#include "core/cuda/calls.cuh"
#include "core/cuda/pool.cuh"

namespace phi {
namespace detail {
namespace {

using backends::gpu::GPUDeviceGuard;
using backends::gpu::RelaxedCaptureGuard;

__global__ void TakeWord(uint32_t* word, uint32_t* destination) {
  *destination = atomicExch(word, 0);
}

// State whose graph is gone. CUDA reports that on a thread that may not call CUDA, so the freeing
// waits here until state is next allocated.
class RetiredState {
 public:
  static void Add(void* owned_reference) {
    const std::lock_guard lock(Instance().mutex_);
    Instance().references_.emplace_back(static_cast<std::shared_ptr<void>*>(owned_reference));
  }

  static void Free() {
    References freed;  // after the lock is released
    const std::lock_guard lock(Instance().mutex_);
    freed.swap(Instance().references_);
  }

 private:
  using References = std::vector<std::unique_ptr<std::shared_ptr<void>>>;

  static RetiredState& Instance() {
    static auto* const retired = new RetiredState;  // never destroyed: usable during exit
    return *retired;
  }

  std::mutex mutex_;
  References references_;
};

GpuProperties ReadProperties(int device) {
  cudaDeviceProp cuda{};
  PADDLE_ENFORCE_GPU_SUCCESS(cudaGetDeviceProperties(&cuda, device));
  GpuProperties properties{cuda.name,
                           10 * cuda.major + cuda.minor,
                           cuda.multiProcessorCount,
                           cuda.maxThreadsPerBlock,
                           cuda.maxThreadsPerMultiProcessor,
                           {}};
  std::copy_n(cuda.maxGridSize, 3, properties.max_grid.begin());
  return properties;
}

class CudaDevice final : public GpuDevice {
 public:
  explicit CudaDevice(int id)
      : id_(id), properties_(ReadProperties(id)), pool_(std::make_shared<CudaPool>(id)) {
    PADDLE_ENFORCE(properties_.compute_capability >= 80,
                   errors::Unavailable("libphi needs compute capability 8.0, but the %s has %d.%d",
                                       properties_.name, properties_.compute_capability / 10,
                                       properties_.compute_capability % 10));
    private_stream_ = CreateStream(0);
  }

  const GpuProperties& properties() const override { return properties_; }

  StreamHandle CreateStream(int priority) override {
    const GPUDeviceGuard on_device(id_);
    const RelaxedCaptureGuard relaxed;
    cudaStream_t stream = nullptr;
    PADDLE_ENFORCE_GPU_SUCCESS(
        cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
    return {stream, [id = id_](cudaStream_t owned) {
              CleanUp(id, [&] { PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamDestroy(owned)); });
            }};
  }

  bool IsCapturing(gpuStream_t stream) override {
    const GPUDeviceGuard on_device(id_);
    return CaptureOf(stream) != 0;
  }

  void Wait(gpuStream_t stream) override {
    const GPUDeviceGuard on_device(id_);
    const RelaxedCaptureGuard relaxed;
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamSynchronize(stream));
  }

  void WaitForAllStreams() override {
    const GPUDeviceGuard on_device(id_);
    PADDLE_ENFORCE_GPU_SUCCESS(cudaDeviceSynchronize());
  }

  void OrderAfter(gpuStream_t stream, gpuStream_t leader) override {
    const GPUDeviceGuard on_device(id_);
    const RelaxedCaptureGuard relaxed;
    cudaEvent_t event = nullptr;
    PADDLE_ENFORCE_GPU_SUCCESS(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    const std::shared_ptr<CUevent_st> owner(event, cudaEventDestroy);
    PADDLE_ENFORCE_GPU_SUCCESS(cudaEventRecord(event, leader));
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamWaitEvent(stream, event));
  }

  std::shared_ptr<void> Capture(gpuStream_t stream, const std::function<void()>& work) override {
    const GPUDeviceGuard on_device(id_);
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    cudaGraph_t graph = nullptr;
    try {
      work();
    } catch (...) {
      if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
      cudaGetLastError();  // the work's own error says more
      throw;
    }
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamEndCapture(stream, &graph));
    const std::shared_ptr<CUgraph_st> recorded(graph, cudaGraphDestroy);
    cudaGraphExec_t executable = nullptr;
    PADDLE_ENFORCE_GPU_SUCCESS(cudaGraphInstantiate(&executable, graph));
    return {executable, [id = id_](cudaGraphExec_t owned) {
              CleanUp(id, [&] { PADDLE_ENFORCE_GPU_SUCCESS(cudaGraphExecDestroy(owned)); });
            }};
  }

  void Replay(void* executable, gpuStream_t stream) override {
    const GPUDeviceGuard on_device(id_);
    PADDLE_ENFORCE_GPU_SUCCESS(cudaGraphLaunch(static_cast<cudaGraphExec_t>(executable), stream));
  }

  Allocator::AllocationPtr Allocate(size_t bytes, const StreamHandle& stream) override {
    const GPUDeviceGuard on_device(id_);
    const RelaxedCaptureGuard relaxed;
    if (pool_->IsStreamOrdered() || !IsCapturing(stream.get()))
      return pool_->Allocate(bytes, stream);
    // A graph cannot then allocate for itself, so it keeps a block for as long as it lives.
    const std::shared_ptr<void> block = AllocateState(bytes);
    KeepForGraph(block, stream.get());
    return std::make_unique<Allocation>(block.get(), bytes, GPUPlace(id_));
  }

  void CopyAsync(void* destination, const void* source, size_t bytes, gpuStream_t stream) override {
    const GPUDeviceGuard on_device(id_);
    PADDLE_ENFORCE_GPU_SUCCESS(
        cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream));
  }

  void TakeWordAsync(uint32_t* word, uint32_t* destination, gpuStream_t stream) override {
    const GPUDeviceGuard on_device(id_);
    cudaPointerAttributes target{};
    PADDLE_ENFORCE_GPU_SUCCESS(cudaPointerGetAttributes(&target, destination));
    PADDLE_ENFORCE(target.type != cudaMemoryTypeUnregistered,
                   errors::InvalidArgument("TakeDataFaultsAsync needs device or pinned memory"));
    cudaLaunchConfig_t one_thread{dim3(1), dim3(1), 0, stream, nullptr, 0};
    PADDLE_ENFORCE_GPU_SUCCESS(cudaLaunchKernelEx(&one_thread, TakeWord, word, destination));
  }

  std::shared_ptr<void> AllocateState(size_t bytes) override {
    RetiredState::Free();
    const GPUDeviceGuard on_device(id_);
    const RelaxedCaptureGuard relaxed;
    void* data = nullptr;
    PADDLE_ENFORCE_GPU_SUCCESS(cudaMalloc(&data, bytes));
    std::shared_ptr<void> state(data, [id = id_](void* owned) {
      CleanUp(id, [&] { PADDLE_ENFORCE_GPU_SUCCESS(cudaFree(owned)); });
    });
    PADDLE_ENFORCE_GPU_SUCCESS(cudaMemsetAsync(data, 0, bytes, private_stream_.get()));
    Wait(private_stream_.get());
    return state;
  }

  void WriteState(void* state, const void* source, size_t bytes) override {
    const GPUDeviceGuard on_device(id_);
    const RelaxedCaptureGuard relaxed;
    CopyAsync(state, source, bytes, private_stream_.get());
    Wait(private_stream_.get());
  }

  void KeepForGraph(const std::shared_ptr<void>& state, gpuStream_t stream) override {
    if (!IsCapturing(stream)) return;
    const GPUDeviceGuard on_device(id_);
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph));
    if (status != cudaStreamCaptureStatusActive) return;
    cudaUserObject_t reference = nullptr;
    PADDLE_ENFORCE_GPU_SUCCESS(cudaUserObjectCreate(&reference, new std::shared_ptr<void>(state),
                                                    RetiredState::Add, 1,
                                                    cudaUserObjectNoDestructorSync));
    PADDLE_ENFORCE_GPU_SUCCESS(
        cudaGraphRetainUserObject(graph, reference, 1, cudaGraphUserObjectMove));
  }

 private:
  int id_;
  GpuProperties properties_;
  std::shared_ptr<CudaPool> pool_;
  StreamHandle private_stream_;
};

}  // namespace

std::shared_ptr<GpuDevice> GpuDevice::Open(int id) {
  int driver = 0;
  PADDLE_ENFORCE(cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0,
                 errors::Unavailable("there is no GPU %d: no NVIDIA driver was found", id));
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  PADDLE_ENFORCE(status == cudaSuccess,
                 errors::Unavailable("there is no GPU %d: CUDA reports \"%s\"", id,
                                     cudaGetErrorString(status)));
  PADDLE_ENFORCE(id < count,
                 errors::Unavailable("there is no GPU %d: this machine has %d", id, count));
  return std::make_shared<CudaDevice>(id);
}

void PushTraceRange(const char* name) { nvtxRangePushA(name); }
void PopTraceRange() { nvtxRangePop(); }

}  // namespace detail

int backends::gpu::GetGPUDeviceCount() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

}  // namespace phi
