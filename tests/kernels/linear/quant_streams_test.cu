// quant_linear keeps no state in memory, and reads nothing before the kernel ahead of it has ended.
// The conformance suite tries one shape of tile; this tries them all.
#include "tests/kernels/linear/quant_inputs.h"
#include "tests/support/backends.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/late_writes.cuh"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

using QuantLinearStreams = OnGpu;

TEST_F(QuantLinearStreams, ReplaysUseLateWritesBesideAnotherStreamAndWithDirtyScratch) {
  const Stream stream;
  const GPUContext other = gpu().WithStream(stream.get());
  const auto bytes = [&](const DenseTensor& tensor) { return BytesOf(ToHost(ctx(), tensor)); };
  for (const char* scheme : {"int4_zeros", "int4_act_order", "both_e4m3_blocks"}) {
    const QuantInputs all =
        RandomQuantInputs(SchemeNamed(scheme), DataType::BFLOAT16, {1100, 4096, 1024}).On(ctx());
    for (const int64_t tokens : {1, 16, 32, 64, 300, 1100}) {
      const QuantInputs in = all.Tokens(0, tokens), late = in.On(ctx());
      DenseTensor expected, beside, out = NanTensor(ctx(), DataType::BFLOAT16, in.residual->dims());
      in.Run(ctx(), &expected);
      Transfers transfers{};
      const std::vector<OpInput> sources = in.Tensors(), targets = late.Tensors();
      for (size_t i = 0; i < sources.size(); ++i) {
        if (sources[i].size() == 0) continue;
        const DenseTensor &from = **sources[i].begin(), &to = **targets[i].begin();
        transfers.from[transfers.count] = static_cast<const uint8_t*>(from.data());
        transfers.to[transfers.count] = static_cast<uint8_t*>(const_cast<void*>(to.data()));
        transfers.bytes[transfers.count++] = to.span_bytes();
      }
      const size_t scratch = FindOp("quant_linear").WorkspaceBytes(ctx(), sources, in.Attributes());
      DenseTensor workspace =
          NanTensor(ctx(), DataType::UINT8, {static_cast<int64_t>(scratch) + 1});
      GPUContext lender = gpu();
      lender.SetWorkspace(workspace.data(), scratch);
      const Graph graph(gpu().stream(), [&] {
        WithLateInputs(lender, transfers, [&] { late.Run(lender, &out); });
      });
      ctx().Wait();
      for (int replay = 0; replay < 2; ++replay) {
        graph.Replay(gpu().stream());
        for (int repeat = 0; repeat < 10; ++repeat) in.Run(other, &beside);
        other.Wait();
        EXPECT_TRUE(bytes(out) == bytes(expected) && bytes(beside) == bytes(expected))
            << scheme << ", M = " << tokens;
      }
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

}  // namespace
}  // namespace phi::test
