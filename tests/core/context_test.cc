#include <sys/wait.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

// Stands for an engine's allocator. It takes its memory from another context.
class RecordingAllocator : public Allocator {
 public:
  explicit RecordingAllocator(Backend backend) : source_(MakeContext(backend)) {}

  AllocationPtr Allocate(size_t bytes) override {
    requests.push_back(bytes);
    return is_exhausted ? nullptr : source_->AllocScratch(bytes);
  }
  AllocationPtr AllocateOnStream(size_t bytes, gpuStream_t stream) override {
    last_stream = stream;
    return Allocate(bytes);
  }

  std::vector<size_t> requests;
  gpuStream_t last_stream = nullptr;
  bool is_exhausted = false;

 private:
  std::unique_ptr<DeviceContext> source_;
};

using Context = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Context);

TEST_P(Context, AllocKeepsMemoryThatIsLargeEnough) {
  DenseTensor tensor;
  const void* first = ctx().Alloc<float>(&tensor.Resize({8}));
  EXPECT_EQ(tensor.place(), ctx().GetPlace());
  EXPECT_EQ(ctx().Alloc<int64_t>(&tensor.Resize({4})), first);
  EXPECT_EQ(tensor.dtype(), DataType::INT64);
  ctx().Alloc<int64_t>(&tensor.Resize({5}));
  EXPECT_EQ(tensor.capacity(), 40);
  ctx().Alloc<int64_t>(&tensor, 100);
  EXPECT_EQ(tensor.capacity(), 100);
  EXPECT_REFUSED(ctx().Alloc<int64_t>(&tensor, 8), "8 bytes were requested", "40");
  EXPECT_REFUSED(ctx().Alloc<float>(&tensor.Resize({-1})), "[-1]");
}

TEST_P(Context, AllocNeverReplacesBorrowedMemory) {
  GuardedTensor engine(ctx(), {DataType::FLOAT32, {4}});
  const void* data = engine.tensor().data();
  EXPECT_EQ(ctx().Alloc<float>(&engine.tensor()), data);
  EXPECT_REFUSED(ctx().Alloc<float>(&engine.tensor().Resize({5})), "borrows 16 bytes", "needs 20");
}

TEST_P(Context, ASliceCannotGrowIntoItsNeighbours) {
  DenseTensor whole;
  ctx().Alloc<float>(&whole.Resize({4}));
  DenseTensor slice = whole.Slice(1, 3);
  EXPECT_EQ(ctx().Alloc<float>(&slice), whole.data<float>() + 1);
  EXPECT_REFUSED(ctx().Alloc<float>(&slice.Resize({3})), "borrows");
}

TEST_P(Context, ZeroElementsNeedNoMemory) {
  DenseTensor tensor;
  EXPECT_EQ(ctx().Alloc<float>(&tensor.Resize({0, 3})), nullptr);
  EXPECT_EQ(tensor.place(), ctx().GetPlace());
}

TEST_P(Context, RunningOutOfMemoryIsAnErrorThatPasses) {
  DenseTensor tensor;
  EXPECT_REFUSED(ctx().Alloc<int8_t>(&tensor.Resize({int64_t{1} << 50})), "ResourceExhausted");
  EXPECT_NE(ctx().Alloc<int8_t>(&tensor.Resize({8})), nullptr);
}

TEST_P(Context, AdoptsTheEnginesAllocator) {
  RecordingAllocator allocator(backend());
  ctx().SetAllocator(&allocator);
  DenseTensor tensor;
  ctx().Alloc<float>(&tensor.Resize({3}));
  ctx().AllocScratch(7);
  EXPECT_THAT(allocator.requests, testing::ElementsAre(12, 7));
  EXPECT_EQ(allocator.last_stream, backend() == Backend::GPU ? gpu().stream() : nullptr);
  allocator.is_exhausted = true;
  EXPECT_REFUSED(ctx().AllocScratch(7), "did not supply 7 bytes");
}

TEST_P(Context, ScratchComesFromTheWorkspace) {
  const Allocator::AllocationPtr workspace = ctx().AllocScratch(64);
  ctx().SetWorkspace(workspace->ptr(), 64);
  EXPECT_EQ(ctx().AllocScratch(64)->ptr(), workspace->ptr());
  EXPECT_REFUSED(ctx().AllocScratch(65), "65 bytes", "has 64");
  EXPECT_REFUSED(ctx().SetWorkspace(static_cast<char*>(workspace->ptr()) + 4, 8), "aligned");
}

TEST_P(Context, CopyGoesThereAndBack) {
  const DenseTensor there = ToDevice(ctx(), HostTensor<int>({2, 2}, {1, 2, 3, 4}));
  EXPECT_EQ(there.place(), ctx().GetPlace());
  DenseTensor back = ToDevice(ctx(), there);
  Copy(ctx(), back, CPUPlace(), /*blocking=*/false, &back);
  EXPECT_EQ(back.dims(), DDim({2, 2}));
  EXPECT_THAT(AsDoubles(back), testing::ElementsAre(1, 2, 3, 4));

  const DenseTensor strided(there.Holder(), {DataType::INT32, {2}, DDim{2}});
  EXPECT_REFUSED(ToHost(ctx(), strided), "contiguous");
  EXPECT_REFUSED(Copy(ctx(), there, GPUPlace(100), true, &back), "gpu:100");
}

TEST_P(Context, DataFaultsStayUntilTaken) {
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
  const uint32_t faults = kSamplingRowFault | kSequenceOffsetsFault;
  CopyBytes(ctx(), ctx().data_fault_word(), &faults, sizeof(faults));
  DenseTensor taken;
  ctx().TakeDataFaultsAsync(ctx().Alloc<uint32_t>(&taken.Resize({1})));
  EXPECT_THAT(Download<uint32_t>(ctx(), taken), testing::ElementsAre(faults));
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Context, AdoptsTheEnginesGenerator) {
  Generator generator(5);
  ctx().SetGenerator(&generator);
  EXPECT_EQ(ctx().NextRandomCall().random.stream.seed, 5);
  EXPECT_EQ(generator.GetState().offset, 4);
}

static_assert(std::is_constructible_v<GPUContext, GPUPlace, gpuStream_t> &&
              std::is_constructible_v<GPUContext, GPUPlace, std::nullptr_t> &&
              std::is_constructible_v<GPUContext, GPUPlace, bool, int>);
static_assert(!std::is_constructible_v<GPUContext, GPUPlace, void*> &&
              !std::is_constructible_v<GPUContext, GPUPlace, uint64_t> &&
              !std::is_constructible_v<GPUContext, GPUPlace, gpuStream_t, int>);

TEST(GpuContext, AMissingDeviceIsAClearError) {
  EXPECT_REFUSED(GPUContext(GPUPlace(100)).Wait(), "Unavailable", "no GPU 100");
}

TEST(Generator, CountsOffsetsAndRestarts) {
  Generator generator(7);
  EXPECT_EQ(generator.IncrementOffset(6), std::make_pair(uint64_t{7}, uint64_t{0}));
  // Offsets 4 and 5 have used part of block 1.
  EXPECT_EQ(generator.NextStream().call, 2);
  const Generator::GeneratorState saved = generator.GetState();
  const uint64_t drawn = generator.Random64();
  EXPECT_NE(generator.Random64(), drawn);
  generator.SetState(saved);
  EXPECT_EQ(generator.Random64(), drawn);
  generator.SetCurrentSeed(8);
  EXPECT_EQ(generator.IncrementOffset(0), std::make_pair(uint64_t{8}, uint64_t{0}));
  EXPECT_NE(Generator().GetCurrentSeed(), Generator().GetCurrentSeed());
}

uint64_t DrawInAChild(Generator& generator) {
  int ends[2];
  PADDLE_ENFORCE_EQ(pipe(ends), 0, "cannot make a pipe");
  uint64_t drawn = 0;
  const pid_t child = fork();
  if (child == 0) {
    drawn = generator.Random64();
    _exit(write(ends[1], &drawn, sizeof(drawn)) == sizeof(drawn) ? 0 : 1);
  }
  close(ends[1]);
  EXPECT_EQ(read(ends[0], &drawn, sizeof(drawn)), sizeof(drawn));
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return drawn;
}

TEST(Generator, ForkedChildrenDrawTheirOwnNumbersUnlessItWasSeeded) {
  Generator generator;
  EXPECT_NE(DrawInAChild(generator), DrawInAChild(generator));
  generator.SetCurrentSeed(3);
  EXPECT_EQ(DrawInAChild(generator), Generator(3).Random64());
  generator.Seed();
  EXPECT_NE(DrawInAChild(generator), DrawInAChild(generator));
}

TEST(Generator, ThreadsNeverShareAStream) {
  Generator generator(1);
  std::vector<std::vector<uint64_t>> calls(4);
  std::vector<std::thread> threads;
  threads.reserve(calls.size());
  for (std::vector<uint64_t>& mine : calls) {
    threads.emplace_back([&] {
      for (int i = 0; i < 20000; ++i) mine.push_back(generator.NextStream().call);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::set<uint64_t> distinct;
  for (const std::vector<uint64_t>& mine : calls) distinct.insert(mine.begin(), mine.end());
  EXPECT_EQ(distinct.size(), 80000);
}

}  // namespace
}  // namespace phi::test
