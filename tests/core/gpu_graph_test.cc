#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using RecordedGraph = OnGpu;

TEST_F(RecordedGraph, RunsNothingUntilItIsReplayedAndThenReadsTheCurrentInputs) {
  DenseTensor from = ToDevice(ctx(), HostTensor<int>({1}, {1}));
  DenseTensor to = ToDevice(ctx(), HostTensor<int>({1}, {0}));
  const GPUGraph graph(gpu(), [&] { Copy(ctx(), from, ctx().GetPlace(), false, &to); });
  EXPECT_EQ(Download<int>(ctx(), to)[0], 0);
  for (const int value : {2, 3}) {
    Copy(ctx(), HostTensor<int>({1}, {value}), ctx().GetPlace(), true, &from);
    graph.Replay();
    EXPECT_EQ(Download<int>(ctx(), to)[0], value);
  }
}

TEST_F(RecordedGraph, PrefetchesAnyTensorsOnItsDeviceAndChangesNothing) {
  const DenseTensor values = RandomTensor(DataType::UINT8, {5000001}, 1, 0, 200);
  const DenseTensor from = ToDevice(ctx(), values), odd = from.Slice(3, 10),
                    none = from.Slice(9, 9);
  DenseTensor to = ToDevice(ctx(), RandomTensor(values.dtype(), values.dims(), 2, 0, 200));
  const GPUGraph graph(gpu(), [&](const GPUGraph::Prefetch& prefetch) {
    prefetch({&odd, &none, &to, &odd, &from});
    Copy(ctx(), from, ctx().GetPlace(), false, &to);
    prefetch({&to});
  });
  graph.Replay();
  EXPECT_TRUE(BytesOf(ToHost(ctx(), to)) == BytesOf(values));

  const auto also_on_the_host = [&](const GPUGraph::Prefetch& prefetch) {
    prefetch({&from});
    prefetch({&values});
  };
  EXPECT_THROW(GPUGraph(gpu(), also_on_the_host), EnforceNotMet);
  EXPECT_NO_THROW(ctx().Wait());
}

TEST_F(RecordedGraph, LeavesTheStreamUsableAfterAnError) {
  EXPECT_THROW(GPUGraph(gpu(), [&] { ctx().Wait(); }), EnforceNotMet);
  EXPECT_THROW(GPUGraph(gpu(), [&] { GPUGraph(gpu(), [] {}).Replay(); }), EnforceNotMet);
  EXPECT_THROW(GPUGraph(gpu().WithStream(nullptr), [] {}), EnforceNotMet);
  GPUGraph(gpu(), [] {}).Replay();
  EXPECT_NO_THROW(ctx().Wait());
}

}  // namespace
}  // namespace phi::test
