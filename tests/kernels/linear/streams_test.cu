// linear keeps no state in memory, and reads nothing before the kernel ahead of it has ended.
#include "tests/kernels/linear/inputs.h"
#include "tests/kernels/linear/layers.h"
#include "tests/support/backends.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/late_writes.cuh"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

class LinearStreams : public OnGpu {
 protected:
  // Calls check(inputs on the GPU, the bytes of their result) for each shape of tile.
  template <typename Check>
  void ForEachProduct(Check check) const {
    const Layer layer = TypicalLayer();
    // With an odd depth, the rows are first copied.
    for (const int64_t depth : {layer.depth, layer.depth + 1}) {
      const LinearInputs all =
          RandomLinearInputs(DataType::BFLOAT16, {kMostTokens, layer.outputs, depth}).On(ctx());
      for (const int64_t tokens : layer.batches) {
        if (tokens > kMostTokens) continue;
        SCOPED_TRACE(Sprintf("M = %d, K = %d", tokens, depth));
        const LinearInputs in{all.x.Slice(0, tokens), all.weight, all.bias,
                              all.residual->Slice(0, tokens)};
        DenseTensor out;
        in.Run(ctx(), &out);
        check(in, Bytes(out));
      }
    }
  }

  DenseTensor BlankOut(const LinearInputs& in) const {
    return NanTensor(ctx(), in.x.dtype(), in.residual->dims());
  }
  std::string Bytes(const DenseTensor& tensor) const { return BytesOf(ToHost(ctx(), tensor)); }

 private:
  static constexpr int64_t kMostTokens = 600;
};

TEST_F(LinearStreams, TakesScratchOnlyForOddRowsAndNoMoreThanItSays) {
  constexpr int64_t kSpare = 1 << 16;
  ForEachProduct([&](const LinearInputs& in, const std::string& expected) {
    const size_t bytes = FindOp("linear").WorkspaceBytes(ctx(), in.Tensors(), in.Attributes());
    EXPECT_TRUE(bytes == 0 || in.weight.dims()[1] % 8 != 0);
    DenseTensor workspace =
        NanTensor(ctx(), DataType::UINT8, {static_cast<int64_t>(bytes) + kSpare});
    GPUContext lender = gpu();
    lender.SetWorkspace(workspace.data(), bytes);
    DenseTensor out = BlankOut(in);
    in.Run(lender, &out);
    EXPECT_TRUE(Bytes(out) == expected);
    EXPECT_TRUE(Bytes(workspace).substr(bytes) == std::string(kSpare, '\xff'));
  });
}

TEST_F(LinearStreams, EachReplayOfAGraphGivesTheSameBits) {
  ForEachProduct([&](const LinearInputs& in, const std::string& expected) {
    DenseTensor out = BlankOut(in);
    const Graph graph(gpu().stream(), [&] { in.Run(ctx(), &out); });
    for (int replay = 0; replay < 2; ++replay) {
      FillBytes(ctx(), out.data(), '\xff', out.span_bytes());
      graph.Replay(gpu().stream());
      EXPECT_TRUE(Bytes(out) == expected) << "replay " << replay;
    }
  });
}

TEST_F(LinearStreams, TwoStreamsAtOnceGiveTheSameBits) {
  const Stream stream;
  const GPUContext other = gpu().WithStream(stream.get());
  ForEachProduct([&](const LinearInputs& in, const std::string& expected) {
    DenseTensor first = BlankOut(in), second = BlankOut(in);
    for (int repeat = 0; repeat < 20; ++repeat) {
      in.Run(ctx(), &first);
      in.Run(other, &second);
    }
    other.Wait();
    EXPECT_TRUE(Bytes(first) == expected && Bytes(second) == expected);
  });
}

// The weights and the bias too, which it would be tempting to take for constants.
TEST_F(LinearStreams, UsesWhatTheKernelBeforeItWritesLate) {
  ForEachProduct([&](const LinearInputs& in, const std::string& expected) {
    LinearInputs late = in.On(ctx());
    Transfers transfers{};
    const auto add = [&](const DenseTensor& from, DenseTensor& to) {
      transfers.from[transfers.count] = static_cast<const uint8_t*>(from.data());
      transfers.to[transfers.count] = static_cast<uint8_t*>(to.data());
      transfers.bytes[transfers.count++] = to.span_bytes();
    };
    add(in.x, late.x);
    add(in.weight, late.weight);
    add(*in.bias, *late.bias);
    add(*in.residual, *late.residual);
    DenseTensor out = BlankOut(in);
    Graph(gpu().stream(), [&] {
      WithLateInputs(gpu(), transfers, [&] { late.Run(ctx(), &out); });
    }).Replay(gpu().stream());
    EXPECT_TRUE(Bytes(out) == expected);
  });
}

}  // namespace
}  // namespace phi::test
