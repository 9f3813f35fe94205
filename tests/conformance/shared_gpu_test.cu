// The ops that launch clusters, on a GPU that they do not have to themselves.
#include <chrono>
#include <functional>

#include "phi/core/launch.cuh"
#include "tests/support/backends.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

// Green contexts came with CUDA 12.4.
#define PHI_GREEN_CALL(name, ...)                                                        \
  do {                                                                                   \
    void* function = nullptr;                                                            \
    PADDLE_ENFORCE_GPU_SUCCESS(                                                          \
        cudaGetDriverEntryPointByVersion(#name, &function, 12080, cudaEnableDefault));   \
    ASSERT_EQ(reinterpret_cast<decltype(&(name))>(function)(__VA_ARGS__), CUDA_SUCCESS); \
  } while (false)

struct Signals {
  int started;
  int may_end;
};

__global__ void HoldAnSm(Signals* signals) {
  atomicAdd_system(&signals->started, 1);
  while (*static_cast<volatile int*>(&signals->may_end) == 0) __nanosleep(1000);
}

class SharedGpu : public OnGpu {
 protected:
  using Launcher = std::function<void(const GPUContext&)>;

  // run(launch, in_graph) must do the work once, and wait for it.
  template <typename Run>
  void ExpectTheSameBits(Run run) const {
    for (const char* name : {"softmax", "top_p_sampling", "sample_logits", "layer_norm"}) {
      if (KernelFactory::Instance().kernels().count(name) == 0) continue;
      for (const DDim& dims : {DDim{1, 128256}, DDim{1, 200000}, DDim{12, 128256}}) {
        SCOPED_TRACE(Sprintf("%s of %s", name, dims));
        const int64_t rows = dims[0], width = dims[1];
        const Op op = FindOp(name);
        const DataType dtype = width == 128256 ? DataType::FLOAT32 : DataType::BFLOAT16;
        const DenseTensor x = ToDevice(ctx(), RandomTensor(dtype, dims, 1, 0, 1e-5));
        const DenseTensor p =
            ToDevice(ctx(), HostTensor<float>({rows}, std::vector<float>(rows, 0.5F)));
        const DenseTensor seed =
            ToDevice(ctx(), HostTensor<int64_t>({rows}, std::vector<int64_t>(rows, 3)));
        std::vector<OpInput> inputs = {x};
        if (name == std::string("top_p_sampling")) inputs = {x, p, none, seed};
        if (name == std::string("sample_logits")) inputs = {x, none, none, p, none, seed, seed};
        std::vector<DenseTensor> outputs(std::min<size_t>(op.schema().outputs.size(), 2));
        const Launcher launch = [&](const GPUContext& on) {
          op(on, inputs, {}, Pointers(outputs));
        };
        launch(gpu());
        const std::string expected = BytesOf(ToHost(ctx(), outputs[0]));
        for (const bool in_graph : {false, true}) {
          const std::string junk(expected.size(), '\xff');
          CopyBytes(ctx(), outputs[0].data(), junk.data(), junk.size());
          run(launch, in_graph);
          EXPECT_TRUE(BytesOf(ToHost(ctx(), outputs[0])) == expected) << in_graph;
        }
      }
    }
  }

  static std::vector<DenseTensor*> Pointers(std::vector<DenseTensor>& tensors) {
    std::vector<DenseTensor*> pointers;
    pointers.reserve(tensors.size());
    for (DenseTensor& tensor : tensors) pointers.push_back(&tensor);
    return pointers;
  }
};

TEST_F(SharedGpu, OpsRunInAGreenContext) {
  for (const int sms : {8, 16, 64}) {
    if (sms > gpu().GetSMCount()) break;
    CUdevResource whole{}, part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUstream stream = nullptr;
    PHI_GREEN_CALL(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    PHI_GREEN_CALL(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr, 0, sms);
    PHI_GREEN_CALL(cuDevResourceGenerateDesc, &description, &part, 1);
    PHI_GREEN_CALL(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    PHI_GREEN_CALL(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    const GPUContext confined = gpu().WithStream(stream);
    ExpectTheSameBits([&](const Launcher& launch, bool in_graph) {
      in_graph ? Graph(stream, [&] { launch(confined); }).Replay(stream) : launch(confined);
      confined.Wait();
    });
    EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
    PHI_GREEN_CALL(cuGreenCtxDestroy, green);
  }
}

TEST_F(SharedGpu, OpsDoNotWaitForAKernelThatHoldsSomeSms) {
  const int held = gpu().GetSMCount() * 2 / 11;  // 24 of an H100's 132, and some in every GPC
  const Stream other;
  Signals* signals = nullptr;
  ASSERT_EQ(cudaMallocHost(&signals, sizeof(Signals)), cudaSuccess);
  ExpectTheSameBits([&](const Launcher& launch, bool in_graph) {
    const Graph graph(gpu().stream(), [&] { launch(gpu()); });
    *signals = {};
    const GPUContext beside = gpu().WithStream(other.get());
    Launch<HoldAnSm>(beside, {held, 1, 1, MaxSharedBytes<HoldAnSm>(beside)}, signals);
    volatile Signals& shared = *signals;
    while (shared.started < held) continue;
    in_graph ? graph.Replay(gpu().stream()) : launch(gpu());
    // An op that needs the held SMs would wait for ever.
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    while (cudaStreamQuery(gpu().stream()) == cudaErrorNotReady &&
           std::chrono::steady_clock::now() < give_up)
      continue;
    EXPECT_EQ(cudaStreamQuery(gpu().stream()), cudaSuccess);
    shared.may_end = 1;
    beside.Wait();
    ctx().Wait();
  });
  EXPECT_EQ(cudaFreeHost(signals), cudaSuccess);
}

}  // namespace
}  // namespace phi::test
