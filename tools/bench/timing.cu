#include "tools/bench/timing.h"

#include <algorithm>
#include <array>

#include "phi/extension.h"
#include "phi/primitives/philox.h"

namespace phi::bench {
namespace {

constexpr int kLaunchesPerGraph = 32;
constexpr int kWarmUpReplays = 2;
constexpr int kTimedReplays = 7;

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

Owned<cudaGraphExec_t> CaptureLaunches(const GPUContext& ctx, const std::function<void(int)>& run) {
  PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamBeginCapture(ctx.stream(), cudaStreamCaptureModeGlobal));
  for (int launch = 0; launch < kLaunchesPerGraph; ++launch) run(launch);
  cudaGraph_t graph = nullptr;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamEndCapture(ctx.stream(), &graph));
  const Owned<cudaGraph_t> owned(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaGraphInstantiate(&executable, graph));
  return {executable, cudaGraphExecDestroy};
}

Owned<cudaEvent_t> RecordEvent(const GPUContext& ctx) {
  cudaEvent_t event = nullptr;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaEventCreate(&event));
  Owned<cudaEvent_t> owned(event, cudaEventDestroy);
  PADDLE_ENFORCE_GPU_SUCCESS(cudaEventRecord(event, ctx.stream()));
  return owned;
}

double TimeLaunches(const GPUContext& ctx, const std::function<void(int)>& run) {
  const Owned<cudaGraphExec_t> graph = CaptureLaunches(ctx, run);
  std::vector<Owned<cudaEvent_t>> marks;
  for (int replay = -kWarmUpReplays; replay < kTimedReplays; ++replay) {
    PADDLE_ENFORCE_GPU_SUCCESS(cudaGraphLaunch(graph.get(), ctx.stream()));
    if (replay >= -1) marks.push_back(RecordEvent(ctx));
  }
  ctx.Wait();

  std::array<float, kTimedReplays> milliseconds{};
  for (int i = 0; i < kTimedReplays; ++i) {
    PADDLE_ENFORCE_GPU_SUCCESS(
        cudaEventElapsedTime(&milliseconds[i], marks[i].get(), marks[i + 1].get()));
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  return 1000.0 * milliseconds[kTimedReplays / 2] / kLaunchesPerGraph;
}

// It neither starts early nor lets the next kernel do so.
__global__ void Ordinary() {}

__global__ void FillWithNoise(kps::Bits128* blocks) {
  kps::WaitForPriorKernel();
  const uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  blocks[i] = kps::RandomStream{1, 0}.Block(i);
}

__global__ void CopyBlocks(const kps::Bits128* from, kps::Bits128* to) {
  kps::WaitForPriorKernel();
  const uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

// A kernel rather than cudaMemcpyAsync, whose graph node may go to a slower copy engine.
class DeviceCopy final : public Workload {
 public:
  static constexpr size_t kBytes = size_t{512} << 20;

  explicit DeviceCopy(const GPUContext& ctx)
      : ctx_(ctx), buffers_{ctx.AllocScratch(kBytes), ctx.AllocScratch(kBytes)} {
    Launch<FillWithNoise>(ctx, kShape, Buffer(0));
  }

  void Run(int copy) override { Launch<CopyBlocks>(ctx_, kShape, Buffer(copy), Buffer(1 - copy)); }

  void Check() override {
    constexpr size_t kLast = kBytes / sizeof(kps::Bits128) - 1;
    const kps::Bits128 expected = kps::RandomStream{1, 0}.Block(kLast);
    kps::Bits128 copied{};
    ctx_.CopyAsync(&copied, Buffer(1) + kLast, sizeof(copied));
    ctx_.Wait();
    PADDLE_ENFORCE_EQ(copied.high, expected.high, errors::Fatal("the reference copy is wrong"));
  }

 private:
  static constexpr LaunchShape kShape{kBytes / sizeof(kps::Bits128) / 256, 256};

  kps::Bits128* Buffer(int i) const { return static_cast<kps::Bits128*>(buffers_[i]->ptr()); }

  const GPUContext& ctx_;
  std::array<Allocator::AllocationPtr, 2> buffers_;
};

}  // namespace

int CopiesFor(size_t bytes) {
  constexpr size_t kTotalBytes = size_t{256} << 20;
  return static_cast<int>(std::clamp<size_t>((kTotalBytes + bytes - 1) / bytes, 2, 32));
}

double Microseconds(const GPUContext& ctx, Workload* workload, int copies) {
  for (int copy = 0; copy < copies; ++copy) workload->Run(copy);  // allocates the outputs
  workload->Check();

  return TimeLaunches(ctx, [&](int launch) { workload->Run(launch % copies); });
}

double AddedMicroseconds(const GPUContext& ctx, Workload* workload, int copies) {
  const auto ordinary = [&](int /*launch*/) {
    Ordinary<<<ctx.GetSMCount(), 128, 0, ctx.stream()>>>();
  };
  const double both = TimeLaunches(ctx, [&](int launch) {
    ordinary(launch);
    workload->Run(launch % copies);
  });
  return both - TimeLaunches(ctx, ordinary);
}

double CopyGigabytesPerSecond(const GPUContext& ctx) {
  DeviceCopy copy(ctx);
  return 2e-3 * DeviceCopy::kBytes / Microseconds(ctx, &copy, 2);
}

}  // namespace phi::bench
