#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "core/gpu_device.h"
#include "phi/core/cuda_guards.cuh"
#include "phi/core/flag_macros.h"
#include "phi/core/logging.h"

PHI_DECLARE_uint64(gpu_pool_reserve_mb);

namespace phi {
namespace detail {
namespace {

using backends::gpu::GPUDeviceGuard;
using backends::gpu::RelaxedCaptureGuard;

__global__ void TakeWord(uint32_t* word, uint32_t* destination) {
  *destination = atomicExch(word, 0);
}

// Runs clean-up from a destructor, which may be called during a capture or at exit.
template <typename Function>
void CleanUp(int device, Function release) noexcept {
  int current = 0;
  if (cudaGetDevice(&current) != cudaSuccess) return;  // CUDA has shut down, and freed everything
  try {
    const GPUDeviceGuard on_device(device);
    const RelaxedCaptureGuard relaxed;
    release();
  } catch (const std::exception& error) {
    logging::Write(logging::Severity::kWARNING, __FILE__, __LINE__, error.what());
  }
}

// A number for the capture that `stream` is in; 0 for none.
unsigned long long CaptureOf(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamGetCaptureInfo(stream, &status, &id));
  return status == cudaStreamCaptureStatusNone ? 0 : id + 1;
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

class CudaDevice final : public GpuDevice, public std::enable_shared_from_this<CudaDevice> {
 public:
  explicit CudaDevice(int id) : id_(id), properties_(ReadProperties(id)) {
    PADDLE_ENFORCE(properties_.compute_capability >= 80,
                   errors::Unavailable("libphi needs compute capability 8.0, but the %s has %d.%d",
                                       properties_.name, properties_.compute_capability / 10,
                                       properties_.compute_capability % 10));
    private_stream_ = CreateStream(0);
    // A pool of our own, so that its settings do not change the engine's default pool.
    const RelaxedCaptureGuard relaxed;
    cudaMemPoolProps settings{};
    settings.allocType = cudaMemAllocationTypePinned;
    settings.location = {cudaMemLocationTypeDevice, id};
    PADDLE_ENFORCE_GPU_SUCCESS(cudaMemPoolCreate(&pool_, &settings));
    uint64_t reserve = FLAGS_gpu_pool_reserve_mb << 20;
    PADDLE_ENFORCE_GPU_SUCCESS(
        cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &reserve));
  }

  ~CudaDevice() override {
    CleanUp(id_, [&] {
      for (const Block& block : postponed_) PADDLE_ENFORCE_GPU_SUCCESS(cudaFree(block.data));
      PADDLE_ENFORCE_GPU_SUCCESS(cudaMemPoolDestroy(pool_));
    });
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
    // Only the default streams depend on the current device, and this is asked on every call.
    std::optional<GPUDeviceGuard> on_device;
    if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread)
      on_device.emplace(id_);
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
    Block block{nullptr, stream, CaptureOf(stream.get())};
    if (block.capture == 0) ReleasePostponed(stream.get());
    PADDLE_ENFORCE_GPU_SUCCESS(cudaMallocFromPoolAsync(&block.data, bytes, pool_, stream.get()));
    return {new Allocation(block.data, bytes, GPUPlace(id_)),
            [self = shared_from_this(), block](Allocation* allocation) {
              delete allocation;
              CleanUp(self->id_, [&] { self->Release(block); });
            }};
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
  struct Block {
    void* data;
    StreamHandle stream;
    unsigned long long capture;
  };

  void Release(const Block& block) {
    if (CaptureOf(block.stream.get()) == block.capture) {
      PADDLE_ENFORCE_GPU_SUCCESS(cudaFreeAsync(block.data, block.stream.get()));
    } else if (block.capture == 0) {
      // Its stream is now capturing, and a graph cannot free memory that it did not allocate.
      const std::lock_guard lock(mutex_);
      postponed_.push_back(block);
    }
  }

  void ReleasePostponed(cudaStream_t stream) {
    const std::lock_guard lock(mutex_);
    for (auto block = postponed_.begin(); block != postponed_.end();) {
      if (block->stream.get() == stream) {
        PADDLE_ENFORCE_GPU_SUCCESS(cudaFreeAsync(block->data, stream));
        block = postponed_.erase(block);
      } else {
        ++block;
      }
    }
  }

  int id_;
  GpuProperties properties_;
  StreamHandle private_stream_;
  cudaMemPool_t pool_ = nullptr;
  std::mutex mutex_;
  std::vector<Block> postponed_;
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
