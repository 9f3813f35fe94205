#include <cmath>

#include "tests/kernels/moe/gate_reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using MoeCombine = OnEachBackendAndDtype;
PHI_RUN_ON_EACH_BACKEND_WITH(MoeCombine, testing::Values(DataType::FLOAT32, DataType::FLOAT16,
                                                         DataType::BFLOAT16));

TEST_P(MoeCombine, IsTheWeightedSumWithTheSameBitsOnBothBackends) {
  for (const int64_t top_k : {0, 1, 3, 8, 11}) {
    for (const int64_t width : {7, 264}) {
      const std::vector<DenseTensor> in = {
          RandomTensor(dtype(), {40, width}, 1),
          RandomTensor(top_k == 3 ? dtype() : DataType::FLOAT32, {9, top_k}, 2),
          RandomTensor(top_k == 8 ? DataType::INT64 : DataType::INT32, {9, top_k}, 3, -1.4, 39)};
      const DenseTensor y = RunOp(ctx(), "moe_combine", in);
      EXPECT_TRUE(IsCombinationOf(y, in[0], in[1], in[2])) << top_k;
      EXPECT_TRUE(BytesOf(y) == BytesOf(RunOp(CPUContext(), "moe_combine", in)));
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(MoeCombine, AddsInFloat32AndInOrder) {
  const DenseTensor y = RunOp(ctx(), "moe_combine",
                              {HostTensor(dtype(), {1, 1}, {1}),
                               HostTensor<float>({2, 3}, {4096, 1, -4096, 0x1p30F, 1, -0x1p30F}),
                               HostTensor({2, 3}, std::vector<int32_t>(6))});
  EXPECT_THAT(AsDoubles(y), testing::ElementsAre(1, 0));
}

TEST_P(MoeCombine, SkipsDroppedSlotsAndReportsWildOnes) {
  for (const int32_t skipped : {-1, -2, 2}) {
    const DenseTensor y =
        RunOp(ctx(), "moe_combine",
              {HostTensor(dtype(), {2, 1}, {NAN, 3}), HostTensor<float>({2, 2}, {NAN, 2, 1, 1}),
               HostTensor<int32_t>({2, 2}, {skipped, 1, -1, -1})});
    EXPECT_THAT(AsDoubles(y), testing::ElementsAre(6, 0));
    EXPECT_EQ(ctx().TakeDataFaults(), skipped == -1 ? 0 : kRoutingFault);
  }
}

TEST_P(MoeCombine, RefusesATransposedIndex) {
  EXPECT_REFUSED(RunOp(ctx(), "moe_combine",
                       {RandomTensor(dtype(), {6, 8}, 1), RandomTensor(dtype(), {3, 2}, 1),
                        HostTensor({2, 3}, std::vector<int32_t>(6))}),
                 "scatter_index must have combine_weights' shape [3, 2]");
}

}  // namespace
}  // namespace phi::test
