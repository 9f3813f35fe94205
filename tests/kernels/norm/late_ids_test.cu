// With three tables, the embedding norm peeks at its ids before the kernel that writes them ends.
#include "tests/kernels/norm/norms.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/late_writes.cuh"

namespace phi::test {
namespace {

using LateIds = OnGpu;

TEST_F(LateIds, GiveTheEmbeddingsOfTheirFinalValues) {
  constexpr int64_t kRows = 50, kWidth = 768;
  const DenseTensor table = ToDevice(ctx(), RandomTensor(DataType::FLOAT16, {kRows, kWidth}, 1));
  const DenseTensor weight = ToDevice(ctx(), RandomTensor(DataType::FLOAT16, {kWidth}, 2));
  for (const int64_t tokens : {100, 5000}) {
    const auto random_ids = [&](uint32_t seed) {
      return ToDevice(ctx(), RandomTensor(DataType::INT32, {1, tokens}, seed, 0, kRows));
    };
    const auto embed = [&](const DenseTensor& ids, DenseTensor* out) {
      const std::vector<const DenseTensor*> lists[] = {{&ids, &ids, &ids},
                                                       {&table, &table, &table}};
      FindOp("fused_embedding_eltwise_layernorm")(ctx(), {lists[0], lists[1], weight, weight}, {},
                                                  {out});
    };
    const DenseTensor final_ids = random_ids(3);
    DenseTensor ids = random_ids(4), expected, out;
    embed(final_ids, &expected);
    embed(ids, &out);

    const Transfers transfers{1,
                              {static_cast<const uint8_t*>(final_ids.data())},
                              {static_cast<uint8_t*>(ids.data())},
                              {ids.span_bytes()}};
    Graph(gpu().stream(), [&] {
      WithLateInputs(gpu(), transfers, [&] { embed(ids, &out); });
    }).Replay(gpu().stream());
    EXPECT_TRUE(AsDoubles(ToHost(ctx(), out)) == AsDoubles(ToHost(ctx(), expected))) << tokens;
    EXPECT_EQ(ctx().TakeDataFaults(), 0);
  }
}

}  // namespace
}  // namespace phi::test
