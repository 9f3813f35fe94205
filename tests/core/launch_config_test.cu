#include "phi/core/launch_config.cuh"

#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using LaunchConfig = OnGpu;
namespace helpers = backends::gpu;

// Two loops in one scope, and a `continue`, both of which a simpler macro would break on.
__global__ void CountVisits(int* visits, int count) {
  CUDA_KERNEL_LOOP(i, count) {
    if (i % 2 == 0) continue;
    ++visits[i];
  }
  CUDA_KERNEL_LOOP_TYPE(i, count, int64_t)++ visits[i];
}

TEST_F(LaunchConfig, AKernelLoopVisitsEachIndexOnce) {
  for (const int count : {0, 1, 1000, 300001}) {
    DenseTensor visits;
    int* data = ctx().Alloc<int>(&visits.Resize({count + 1}));
    helpers::GpuMemsetAsync(data, 0, visits.span_bytes(), gpu().stream());
    const helpers::GpuLaunchConfig config = helpers::GetGpuLaunchConfig1D(gpu(), count, 4);
    CountVisits<<<config.block_per_grid, config.thread_per_block, 0, gpu().stream()>>>(data, count);
    PADDLE_ENFORCE_GPU_SUCCESS(cudaGetLastError());
    std::vector<int> actual(count + 1), expected(count + 1);
    helpers::GpuMemcpyAsync(actual.data(), data, visits.span_bytes(), cudaMemcpyDeviceToHost,
                            gpu().stream());
    ctx().Wait();
    for (int i = 0; i < count; ++i) expected[i] = 1 + i % 2;
    EXPECT_EQ(actual, expected);
    EXPECT_EQ(GetVectorizedSize(&visits), 4);
  }
}

__global__ void FindLastIndex(int64_t* last, int64_t count) {
  CUDA_KERNEL_LOOP_TYPE(i, count, int64_t) {
    if (i == count - 1) *last = i;
  }
}

TEST_F(LaunchConfig, AKernelLoopCountsPastTwoToTheThirtySecond) {
  DenseTensor last;
  FindLastIndex<<<1024, PADDLE_CUDA_NUM_THREADS, 0, gpu().stream()>>>(
      ctx().Alloc<int64_t>(&last.Resize({1})), (int64_t{1} << 32) + 6);
  EXPECT_THAT(Download<int64_t>(ctx(), last), testing::ElementsAre((int64_t{1} << 32) + 5));
}

TEST_F(LaunchConfig, OneDimensionalBlocksGrowWithTheWork) {
  const int64_t sms = gpu().GetSMCount();
  for (const auto& [per_sm, threads] :
       {std::pair{0, 64}, {300, 256}, {1000, 512}, {1024, 256}, {9999, 512}}) {
    const helpers::GpuLaunchConfig config =
        helpers::GetGpuLaunchConfig1D(gpu(), 2 * per_sm * sms + 1, 2);
    EXPECT_EQ(config.GetBlockSize(), threads) << per_sm;
    EXPECT_EQ(config.GetGridSize(), per_sm * sms / threads + 1) << per_sm;
    EXPECT_EQ(config.compute_capability, gpu().GetComputeCapability());
  }
  EXPECT_EQ(helpers::GetGpuLaunchConfig1D(gpu(), INT64_MAX).GetGridSize(), INT32_MAX);
  EXPECT_REFUSED(helpers::GetGpuLaunchConfig1D(gpu(), -1), "must not be negative", "-1");
}

TEST_F(LaunchConfig, TwoDimensionalGridsFitTheDevice) {
  const helpers::GpuLaunchConfig narrow = helpers::GetGpuLaunchConfig2D(gpu(), 60, 9);
  EXPECT_EQ(narrow.thread_per_block.y, 4);
  EXPECT_EQ(narrow.GetThreadNum(), 60 * 4 * 2);
  EXPECT_EQ(helpers::GetGpuLaunchConfig2D(gpu(), 1 << 30, 1 << 30).GetThreadNum(),
            gpu().GetMaxPhysicalThreadCount());
  EXPECT_REFUSED(helpers::GetGpuLaunchConfig2D(gpu(), 0, 1), "must be positive");

  dim3 grid(7, 1 << 20, 1 << 20);
  helpers::LimitGridDim(gpu(), &grid);
  EXPECT_EQ(grid.x + grid.y + grid.z, 7 + 2 * 65535);
  EXPECT_EQ(helpers::GetCurrentDeviceId(), 0);
}

}  // namespace
}  // namespace phi::test
