// The promises about streams and graphs.
#include <malloc.h>

#include <iostream>

#include "phi/extension.h"
#include "tests/conformance/staged_call.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/late_writes.cuh"

namespace phi::test {
namespace {

using StreamOrder = KernelFixture;
INSTANTIATE_TEST_SUITE_P(, StreamOrder, testing::ValuesIn(RegisteredKernels(Backend::GPU)),
                         TestName);

// Even the context is made inside the capture.
bool FirstCallReplaysRight(const GPUContext& ctx, StagedCall small, StagedCall large,
                           StagedCall eager) {
  std::unique_ptr<GPUContext> fresh;
  const Graph graph(ctx.stream(), [&] {
    fresh = std::make_unique<GPUContext>(GPUPlace(), ctx.stream());
    fresh->SetCommContext(ctx.GetCommContext());
    small.RunOn(*fresh);
  });
  const bool only_captured = small.OutputsAreUntouched();
  large.RunOn(*fresh);
  eager.RunOn(*fresh);
  graph.Replay(ctx.stream());
  graph.Replay(ctx.stream());
  return only_captured && small.OutputBytes() == eager.OutputBytes() &&
         !testing::Test::HasFailure();
}

class FirstCall : public OnGpu, public testing::WithParamInterface<std::string> {
 protected:
  bool EachDtypeReplaysRight() const {
    const Op op = FindOp(GetParam());
    for (const KernelKey& key : op.keys()) {
      const auto stage = [&](Size size) {
        return StagedCall(ctx(), op,
                          ConformanceRows().at(GetParam()).make_example(key.dtype(), size));
      };
      if (key.backend() != Backend::GPU) continue;
      if (!FirstCallReplaysRight(gpu(), stage(Size::kSmall), stage(Size::kLarge),
                                 stage(Size::kSmall))) {
        std::cerr << key << " did not replay right";
        return false;
      }
    }
    return true;
  }
};
INSTANTIATE_TEST_SUITE_P(, FirstCall, testing::ValuesIn(ListOps()),
                         [](const auto& info) { return info.param; });

// In a new process, where none of the op's kernels has ever been loaded.
TEST_P(FirstCall, CanBeCaptured) {
  EXPECT_EXIT(exit(EachDtypeReplaysRight() ? 0 : 1), testing::ExitedWithCode(0), "");
}

class Replays : public OnGpu, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(, Replays, testing::ValuesIn(ListOps()),
                         [](const auto& info) { return info.param; });

// The card's free memory would not do, since other processes change it.
TEST_P(Replays, TenThousandKeepTheResultAndTheMemorySteady) {
  const Op op = FindOp(GetParam());
  StagedCall call(
      ctx(), op, ConformanceRows().at(GetParam()).make_example(op.keys()[0].dtype(), Size::kLarge));
  const Graph graph(gpu().stream(), [&] { call.Run(); });
  const auto bytes_after = [&](int replays) {
    for (int replay = 0; replay < replays; ++replay) graph.Replay(gpu().stream());
    ctx().Wait();
    uint64_t on_device = 0;
    PADDLE_ENFORCE_GPU_SUCCESS(
        cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &on_device));
    return std::pair{on_device, mallinfo2().uordblks};
  };
  bytes_after(1);
  const std::vector<std::string> first = call.OutputBytes();
  const auto [device_before, host_before] = bytes_after(1000);
  const auto [device_after, host_after] = bytes_after(9000);
  EXPECT_EQ(device_after, device_before);
  EXPECT_LT(host_after, host_before + 9000 * 16);  // the least that leaking a block each time takes
  EXPECT_TRUE(call.OutputBytes() == first);
}

TEST_P(StreamOrder, SeesInputsThatTheKernelBeforeItWritesLate) {
  for (const Size size : {Size::kSmall, Size::kLarge}) {
    const std::vector<std::string> expected = Baseline(size);
    for (const bool in_graph : {false, true}) {
      for (const bool dependent_launch : {true, false}) {
        StagedCall source = Stage(size), call = Stage(size);
        Transfers transfers{};
        ASSERT_LE(call.input_count(), Transfers::kMost);
        for (int& t = transfers.count; t < static_cast<int>(call.input_count()); ++t) {
          if (!call.tensor(t).meta().valid()) continue;
          transfers.from[t] = static_cast<const uint8_t*>(source.tensor(t).data());
          transfers.to[t] = static_cast<uint8_t*>(call.tensor(t).data());
          transfers.bytes[t] = call.SchemaOf(t).may_be_on_host ? 0 : call.tensor(t).span_bytes();
        }
        GPUContext op_ctx = gpu();
        op_ctx.SetDependentLaunch(dependent_launch);
        const auto work = [&] { WithLateInputs(gpu(), transfers, [&] { call.RunOn(op_ctx); }); };
        in_graph ? Graph(gpu().stream(), work).Replay(gpu().stream()) : work();
        EXPECT_TRUE(call.OutputBytes() == expected) << in_graph << dependent_launch;
      }
    }
  }
}

}  // namespace
}  // namespace phi::test
