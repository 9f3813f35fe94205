#include "tests/support/ranks.h"

namespace phi::test {
namespace {

using AllReduceRmsNorm = OnEachBackendAndDtype;
PHI_RUN_ON_EACH_BACKEND_WITH(AllReduceRmsNorm, testing::Values(DataType::FLOAT32, DataType::FLOAT16,
                                                               DataType::BFLOAT16));

// The last shape goes in parts.
TEST_P(AllReduceRmsNorm, GivesTheBitsOfItsTwoOpsEvenInPlace) {
  for (const DDim& dims : {DDim{1, 4096}, DDim{2, 3, 77}, DDim{2, 40000}, DDim{130, 2056}}) {
    OnRanks(backend(), 6, [&](DeviceContext& ctx, int rank) {
      for (const bool has_residual : {false, true}) {
        // In float32 and bfloat16 the squares then overflow, and each row is visited again.
        const double most = has_residual && dims[0] == 2 && dtype() != DataType::FLOAT16 ? 1e30 : 4;
        DenseTensor x = ToDevice(ctx, RandomTensor(dtype(), dims, rank, -most, most)),
                    hidden = ToDevice(ctx, RandomTensor(dtype(), dims, 7)), sum, out, residual_out;
        const DenseTensor weight = ToDevice(ctx, RandomTensor(dtype(), {dims[dims.size() - 1]}, 8));
        DenseTensor* residual = has_residual ? &hidden : nullptr;
        FindOp("all_reduce")(ctx, {x}, {}, {&sum});
        FindOp("rms_norm")(ctx, {sum, {}, residual, weight}, {1e-5F, -1}, {&out, &residual_out});
        FindOp("all_reduce_rms_norm")(ctx, {x, residual, weight}, {1e-5F}, {&x, residual});
        EXPECT_TRUE(BytesOf(ToHost(ctx, x)) == BytesOf(ToHost(ctx, out))) << dims;
        EXPECT_TRUE(!has_residual ||
                    BytesOf(ToHost(ctx, hidden)) == BytesOf(ToHost(ctx, residual_out)))
            << dims;
      }
    });
  }
}

}  // namespace
}  // namespace phi::test
