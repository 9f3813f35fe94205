#include <cmath>

#include "tests/support/errors.h"
#include "tests/support/ranks.h"

namespace phi::test {
namespace {

using testing::ElementsAre;

using AllReduce = OnEachBackendAndDtype;
PHI_RUN_ON_EACH_BACKEND_WITH(AllReduce, testing::Values(DataType::FLOAT32, DataType::FLOAT16,
                                                        DataType::BFLOAT16));

// The longer ones go in parts: equal ones, and with a short last one.
TEST_P(AllReduce, AddsInFloat32InTheOrderOfTheRanksAtAnySize) {
  for (const auto& [ranks, count] :
       {std::pair{1, 9}, {2, 64}, {3, 1001}, {6, 288'000}, {6, 270'001}}) {
    std::vector<DenseTensor> inputs;
    std::vector<double> sums(count);
    for (int rank = 0; rank < ranks; ++rank) {
      inputs.push_back(RandomTensor(dtype(), {count}, rank));
      const std::vector<double> terms = AsDoubles(inputs.back());
      for (int i = 0; i < count; ++i)
        sums[i] = static_cast<float>(sums[i]) + static_cast<float>(terms[i]);
    }
    const std::string expected = BytesOf(HostTensor(dtype(), {count}, sums));
    OnRanks(backend(), ranks, [&](DeviceContext& ctx, int rank) {
      EXPECT_TRUE(BytesOf(RunOp(ctx, "all_reduce", {inputs[rank]})) == expected);
      DenseTensor in_place = ToDevice(ctx, inputs[rank]);
      FindOp("all_reduce")(ctx, {in_place}, {}, {&in_place});
      EXPECT_TRUE(BytesOf(ToHost(ctx, in_place)) == expected);
    });
  }
}

TEST_P(AllReduce, HasPaddlesReduceTypes) {
  OnRanks(backend(), 3, [&](DeviceContext& ctx, int rank) {
    const auto reduced = [&](int type) {
      const DenseTensor x = HostTensor(dtype(), {2}, {3.0 * rank - 1, rank == 1 ? NAN : 1});
      const std::vector<double> results = AsDoubles(RunOp(ctx, "all_reduce", {x}, {type}));
      EXPECT_TRUE(std::isnan(results[1]));
      return results[0];
    };
    const std::vector<double> results = {reduced(0), reduced(1), reduced(2), reduced(3),
                                         reduced(4)};
    EXPECT_THAT(results, ElementsAre(6, 5, -1, -10, 2));
    const DenseTensor flags = HostTensor<bool>({3}, {false, rank == 2, true});
    EXPECT_THAT(AsDoubles(RunOp(ctx, "all_reduce", {flags}, {5})), ElementsAre(0, 1, 1));
    EXPECT_THAT(AsDoubles(RunOp(ctx, "all_reduce", {flags}, {6})), ElementsAre(0, 0, 1));
    const int64_t large = (int64_t{1} << 60) + 1;
    EXPECT_EQ(*RunOp(ctx, "all_reduce", {HostTensor<int64_t>({1}, {large})}).data<int64_t>(),
              3 * large);
  });
}

using Collectives = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Collectives);

TEST_P(Collectives, MoveEachRanksPartToItsPlace) {
  OnRanks(backend(), 3, [&](DeviceContext& ctx, int rank) {
    const DenseTensor x = HostTensor<int32_t>({3, 1}, {10 * rank, 10 * rank + 1, 10 * rank + 2});
    const DenseTensor gathered = RunOp(ctx, "all_gather", {x}, {3});
    EXPECT_EQ(gathered.dims(), DDim({9, 1}));
    EXPECT_THAT(AsDoubles(gathered), ElementsAre(0, 1, 2, 10, 11, 12, 20, 21, 22));
    EXPECT_THAT(AsDoubles(RunOp(ctx, "all_to_all", {x})), ElementsAre(rank, 10 + rank, 20 + rank));
  });
}

TEST_P(Collectives, RefuseWhatDoesNotSuitTheGroup) {
  const DenseTensor x = HostTensor<int32_t>({3}, {1, 2, 3});
  EXPECT_REFUSED(RunOp(ctx(), "all_gather", {x}, {3}), "nranks", "2 ranks");
  EXPECT_REFUSED(RunOp(ctx(), "all_to_all", {x}), "multiple", "2 ranks");
  EXPECT_REFUSED(RunOp(ctx(), "all_reduce", {x}, {4}), "reduce_type", "from 0 to 3");
  TwinComm elsewhere(GPUPlace(5));
  ctx().SetCommContext(&elsewhere);
  EXPECT_REFUSED(RunOp(ctx(), "all_reduce", {x}), "its rank is on");
  ctx().SetCommContext(nullptr);
  EXPECT_REFUSED(RunOp(ctx(), "all_reduce", {x}), "SetCommContext");
}

TEST(Collective, AWorkspaceForTheLargestCallServesAllOthers) {
  const auto comms = distributed::CreateThreadComms(8);
  CPUContext ctx;
  ctx.SetCommContext(comms[0].get());
  size_t last = 0;
  for (int64_t count = 1; count < 1 << 24; count += count / 4 + 1) {
    const DenseTensor x(DenseTensorMeta(DataType::FLOAT32, {count}));
    const size_t bytes = FindOp("all_reduce").WorkspaceBytes(ctx, {x}, {});
    EXPECT_GE(bytes, last) << count;
    EXPECT_LE(bytes, std::max<size_t>(4 * count + 128, 3 << 20)) << count;
    last = bytes;
  }
}

TEST(ThreadRanks, ThrowOnceOneHasLeft) {
  OnRanks(Backend::CPU, 3, [](DeviceContext& ctx, int rank) {
    const DenseTensor x = HostTensor<float>({1}, {1});
    EXPECT_THAT(AsDoubles(RunOp(ctx, "all_reduce", {x})), ElementsAre(3));
    if (rank != 1) {
      EXPECT_REFUSED(RunOp(ctx, "all_reduce", {x}), "rank 1 has left");
    }
  });
}

TEST(ThreadRanks, AllThrowIfTheirSizesDiffer) {
  OnRanks(Backend::CPU, 2, [](DeviceContext& ctx, int rank) {
    EXPECT_REFUSED(RunOp(ctx, "all_reduce", {RandomTensor(DataType::FLOAT32, {rank + 1}, 1)}),
                   "bytes to rank", "which expected");
  });
  EXPECT_REFUSED(distributed::CreateThreadComms(0), "1 to 1024");
}

}  // namespace
}  // namespace phi::test
