#include <set>

#include "tests/kernels/random/reference.h"
#include "tests/support/backends.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using RandomGraph = OnGpu;

TEST_F(RandomGraph, EachReplayOfEachCallIsOneFreshStream) {
  for (const int64_t count : {1000, 2000003}) {
    GPUContext fresh = GPUContext(GPUPlace(), gpu().stream());
    fresh.GetGenerator()->SetCurrentSeed(9);
    DenseTensor uniform, gaussian;
    const auto work = [&] {
      FindOp("uniform")(fresh, {}, {IntArray{count}, DataType::FLOAT32, 0, 1}, {&uniform});
      FindOp("gaussian")(fresh, {}, {IntArray{count}, {"dtype", DataType::BFLOAT16}}, {&gaussian});
    };
    work();
    std::set<std::string> seen = {BytesOf(ToHost(fresh, uniform)),
                                  BytesOf(ToHost(fresh, gaussian))};
    const Graph graph(fresh.stream(), work);
    for (uint64_t replay = 0; replay < 3; ++replay) {
      graph.Replay(fresh.stream());
      const auto stream = [&](int slot) {
        return kps::RandomStream{9,
                                 kps::RandomSource::Captured(nullptr, slot).stream.call + replay};
      };
      EXPECT_TRUE(IsUniformFill(ToHost(fresh, uniform), stream(0), 0, 1));
      EXPECT_TRUE(IsGaussianFill(ToHost(fresh, gaussian), stream(1), 0, 1));
      seen.insert({BytesOf(ToHost(fresh, uniform)), BytesOf(ToHost(fresh, gaussian))});
    }
    EXPECT_EQ(seen.size(), 8);
  }
}

}  // namespace
}  // namespace phi::test
