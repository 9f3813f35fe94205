#include "tests/kernels/moe/reference.h"
#include "tests/support/backends.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;
using RoutingOnGpu = OnGpu;

TEST_F(RoutingOnGpu, ALengthOnTheDeviceIsRefusedWithoutSpoilingACapture) {
  const DenseTensor ids = ToDevice(ctx(), HostTensor<int>({3}, {1, -1, 0}));
  const DenseTensor ends = ToDevice(ctx(), HostTensor<int>({2}, {1, 2}));
  GuardedTensor out(ctx(), {DataType::INT32, {2}});
  const auto assign = [&](const DenseTensor& length) {
    FindOp("assign_pos")(ctx(), {ids, ends, length}, {}, {&out.tensor()});
  };
  const Graph graph(gpu().stream(), [&] {
    EXPECT_REFUSED(assign(ends.Slice(1, 2)), "eff_num_len is on the GPU", "captured");
    assign(HostTensor<int64_t>({1}, {2}));
  });
  graph.Replay(gpu().stream());
  EXPECT_THAT(Download<int>(ctx(), out.tensor()), ElementsAre(2, 0));
}

TEST_F(RoutingOnGpu, ReachesPastTwoToTheThirtyFirstSlot) {
  constexpr int64_t kSlots = (int64_t{1} << 31) + 5000;
  size_t free = 0, total = 0;
  PADDLE_ENFORCE_GPU_SUCCESS(cudaMemGetInfo(&free, &total));
  if (free < 9 * kSlots) GTEST_SKIP() << "it needs 19 GB";
  DenseTensor ids, counts, positions;
  FindOp("full")(ctx(), {}, {IntArray{kSlots}, 1, DataType::INT64}, {&ids});
  const int64_t zero = 0;
  CopyBytes(ctx(), ids.Slice(kSlots - 2, kSlots).data(), &zero, sizeof(zero));

  FindOp("number_count")(ctx(), {ids}, {2}, {&counts});
  EXPECT_THAT(Download<int64_t>(ctx(), counts), ElementsAre(1, kSlots - 1));
  FindOp("cumsum")(ctx(), {counts}, {}, {&counts});
  FindOp("assign_pos")(ctx(), {ids, counts, HostTensor<int>({1}, {3})}, {}, {&positions});
  EXPECT_THAT(Download<int64_t>(ctx(), positions), ElementsAre(kSlots - 2, 0, 1));
  FindOp("cumsum")(ctx(), {ids}, {}, {&ids});
  EXPECT_THAT(Download<int64_t>(ctx(), ids.Slice(kSlots - 1, kSlots)), ElementsAre(kSlots - 1));
}

}  // namespace
}  // namespace phi::test
