#include <set>
#include <thread>

#include "phi/extension.h"
#include "phi/primitives/random_source.cuh"
#include "tests/support/backends.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr int kBlocks = 300;

__global__ void FirstRandomWord(kps::RandomSource source, uint64_t* per_block) {
  kps::WaitForPriorKernel();
  const kps::RandomStream stream = kps::WarpOpenStream(source, gridDim.x);
  if (threadIdx.x == 0) per_block[blockIdx.x] = stream.Block(0).low;
}

class Gpu : public OnGpu {
 protected:
  DenseTensor NewWords() const {
    return ToDevice(ctx(), HostTensor({kBlocks}, std::vector<uint64_t>(kBlocks)));
  }

  void Draw(DenseTensor* words) const {
    Launch<FirstRandomWord>(gpu(), {kBlocks, 32}, ctx().NextRandomCall().random,
                            words->data<uint64_t>());
  }

  // The word that all the blocks must have agreed on.
  uint64_t Drawn(const DenseTensor& words) const {
    const std::vector<uint64_t> per_block = Download<uint64_t>(ctx(), words);
    EXPECT_THAT(per_block, testing::Each(per_block[0]));
    return per_block[0];
  }
};

TEST_F(Gpu, KnowsItsDevice) {
  cudaDeviceProp device{};
  ASSERT_EQ(cudaGetDeviceProperties(&device, 0), cudaSuccess);
  EXPECT_EQ(gpu().GetComputeCapability(), 10 * device.major + device.minor);
  EXPECT_EQ(gpu().GetSMCount(), device.multiProcessorCount);
  EXPECT_EQ(gpu().GetCUDAMaxGridDimSize()[1], device.maxGridSize[1]);
}

TEST_F(Gpu, WithStreamSharesStateButNotTheWorkspace) {
  const Stream stream;
  const Allocator::AllocationPtr workspace = ctx().AllocScratch(64);
  ctx().SetWorkspace(workspace->ptr(), 64);
  const GPUContext view = gpu().WithStream(stream.get());
  EXPECT_EQ(view.stream(), stream.get());
  EXPECT_NE(gpu().stream(), stream.get());
  EXPECT_EQ(view.GetGenerator(), ctx().GetGenerator());
  EXPECT_EQ(view.data_fault_word(), ctx().data_fault_word());
  EXPECT_NE(view.AllocScratch(64)->ptr(), workspace->ptr());
}

TEST_F(Gpu, LeavesAnAdoptedStreamAlive) {
  const Stream stream;
  EXPECT_EQ(GPUContext(GPUPlace(), stream.get()).stream(), stream.get());
  EXPECT_EQ(cudaStreamSynchronize(stream.get()), cudaSuccess);
}

TEST_F(Gpu, ATensorOutlivesItsContext) {
  DenseTensor tensor = ToDevice(GPUContext(), HostTensor<int>({2}, {4, 5}));
  EXPECT_THAT(Download<int>(ctx(), tensor), testing::ElementsAre(4, 5));
  tensor.clear();
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

TEST_F(Gpu, WhatCannotBeCapturedIsRefusedAndTheCaptureGoesOn) {
  DenseTensor words = NewWords();
  DenseTensor released_midway = NewWords();
  const Graph graph(gpu().stream(), [&] {
    DenseTensor output;
    EXPECT_REFUSED(ctx().Alloc<float>(&output.Resize({4})), "during a graph capture");
    EXPECT_REFUSED(ctx().TakeDataFaults(), "TakeDataFaultsAsync");
    EXPECT_REFUSED(ctx().Wait(), "being captured");
    released_midway.clear();
    ctx().AllocScratch(1024);
    Draw(&words);
  });
  for (int replay = 0; replay < 3; ++replay) graph.Replay(gpu().stream());
  EXPECT_NE(Drawn(words), 0);
  EXPECT_NE(NewWords().data(), nullptr);
}

TEST_F(Gpu, TakingDataFaultsCanBeCaptured) {
  DenseTensor taken = ToDevice(ctx(), HostTensor<uint32_t>({1}, {9}));
  const Graph graph(gpu().stream(), [&] { ctx().TakeDataFaultsAsync(taken.data<uint32_t>()); });
  CopyBytes(ctx(), ctx().data_fault_word(), &kEmbeddingIdFault, sizeof(uint32_t));
  for (const uint32_t expected : {kEmbeddingIdFault, 0U}) {
    graph.Replay(gpu().stream());
    EXPECT_THAT(Download<uint32_t>(ctx(), taken), testing::ElementsAre(expected));
  }
  uint32_t pageable = 0;
  EXPECT_REFUSED(ctx().TakeDataFaultsAsync(&pageable), "device or pinned");
}

TEST_F(Gpu, ReplaysAreFreshAndReseedingRestartsThem) {
  DenseTensor first = NewWords(), second = NewWords(), eager = NewWords();
  const Graph graph(gpu().stream(), [&] {
    Draw(&first);
    Draw(&second);
  });
  const auto draws_from = [&](uint64_t seed) {
    ctx().GetGenerator()->SetCurrentSeed(seed);
    std::vector<uint64_t> draws;
    for (int step = 0; step < 10; ++step) {
      graph.Replay(gpu().stream());
      Draw(&eager);
      draws.insert(draws.end(), {Drawn(first), Drawn(second), Drawn(eager)});
    }
    return draws;
  };
  std::vector<uint64_t> draws = draws_from(1);
  EXPECT_EQ(draws_from(1), draws);
  for (const uint64_t draw : draws_from(2)) draws.push_back(draw);
  EXPECT_EQ(std::set<uint64_t>(draws.begin(), draws.end()).size(), 60);
}

// Freed state would go to the contexts made afterwards, and the replays would write over it.
TEST_F(Gpu, AGraphOutlivesItsContext) {
  DenseTensor words = NewWords(), taken = NewWords();
  const Graph graph(gpu().stream(), [&] {
    const GPUContext local(GPUPlace(), gpu().stream());
    Launch<FirstRandomWord>(local, {kBlocks, 32}, local.NextRandomCall().random,
                            words.data<uint64_t>());
    local.TakeDataFaultsAsync(static_cast<uint32_t*>(taken.data()));
  });
  const GPUContext later;
  CopyBytes(later, later.data_fault_word(), &kEmbeddingIdFault, sizeof(uint32_t));
  graph.Replay(gpu().stream());
  const uint64_t first = Drawn(words);
  graph.Replay(gpu().stream());
  EXPECT_NE(Drawn(words), first);
  EXPECT_EQ(later.TakeDataFaults(), kEmbeddingIdFault);
}

TEST_F(Gpu, CapturesMoreCallsThanOnePageOfSlots) {
  constexpr int64_t kCalls = 2500;
  DenseTensor words;
  auto* data = ctx().Alloc<uint64_t>(&words.Resize({kCalls}));
  Graph(gpu().stream(), [&] {
    for (int call = 0; call < kCalls; ++call) {
      Launch<FirstRandomWord>(gpu(), {1, 32}, ctx().NextRandomCall().random, data + call);
    }
  }).Replay(gpu().stream());
  const std::vector<uint64_t> draws = Download<uint64_t>(ctx(), words);
  EXPECT_EQ(std::set<uint64_t>(draws.begin(), draws.end()).size(), kCalls);
}

// Any context that it left would be a primary one, which takes memory on its GPU.
TEST_F(Gpu, AThreadThatHadNoContextHasNoneAfterwards) {
  std::thread([&] {
    {
      const GPUContext own;
      DenseTensor words = NewWords();
      Draw(&words);
      EXPECT_NE(Drawn(words), 0);
      EXPECT_EQ(own.TakeDataFaults(), 0);
    }
    CUcontext current = nullptr;
    EXPECT_EQ(PHI_DRIVER_CALL(cuCtxGetCurrent, CUresult(CUcontext*), &current), CUDA_SUCCESS);
    EXPECT_EQ(current, nullptr);
  }).join();
}

TEST_F(Gpu, WorksWithoutAMemoryPoolEagerlyAndInAGraph) {
  flags::SetFlagValue("use_cuda_memory_pool", "false");
  const GPUContext plain;
  flags::SetFlagValue("use_cuda_memory_pool", "true");
  EXPECT_THAT(Download<int>(plain, ToDevice(plain, HostTensor<int>({2}, {4, 5}))),
              testing::ElementsAre(4, 5));

  const Stream other;
  const void* released = plain.AllocScratch(4096)->ptr();
  EXPECT_NE(plain.WithStream(other.get()).AllocScratch(4096)->ptr(), released);
  EXPECT_EQ(plain.AllocScratch(4096)->ptr(), released);

  DenseTensor words = NewWords();
  const Graph graph(plain.stream(), [&] {
    const Allocator::AllocationPtr scratch = plain.AllocScratch(words.span_bytes());
    Launch<FirstRandomWord>(plain, {kBlocks, 32}, plain.NextRandomCall().random,
                            static_cast<uint64_t*>(scratch->ptr()));
    plain.CopyAsync(words.data(), scratch->ptr(), words.span_bytes());
  });
  ctx().Wait();
  graph.Replay(plain.stream());
  plain.Wait();
  EXPECT_NE(Drawn(words), 0);
}

}  // namespace
}  // namespace phi::test
