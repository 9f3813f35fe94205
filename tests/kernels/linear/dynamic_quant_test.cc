#include "tests/kernels/linear/quant_inputs.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

class DynamicQuant : public OnEachBackendAndDtype {
 protected:
  std::pair<DenseTensor, DenseTensor> Quantized(const DenseTensor& x, DataType to,
                                                int group_size) const {
    DenseTensor out, scale;
    FindOp("dynamic_quant")(ctx(), {ToDevice(ctx(), x)}, {to, group_size}, {&out, &scale});
    return {ToHost(ctx(), out), ToHost(ctx(), scale)};
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(DynamicQuant, testing::Values(DataType::FLOAT32, DataType::FLOAT16,
                                                           DataType::BFLOAT16));

TEST_P(DynamicQuant, FitsEachRowOrGroupToTheBound) {
  // The longest row is more than a block holds, and with 150 rows threads take several vectors.
  for (const DDim& dims : {DDim{1, 1}, {3, 128}, {2, 40003}, {150, 136}, {150, 1029}}) {
    const DenseTensor x = RandomTensor(dtype(), dims, 1);
    for (const DataType to : {DataType::FLOAT8_E4M3FN, DataType::INT8}) {
      for (const int group_size : {-1, 128}) {
        const auto [out, scale] = Quantized(x, to, group_size);
        EXPECT_EQ(out.dtype(), to);
        EXPECT_TRUE(IsDynamicQuantOf(out, scale, x, group_size)) << dims << ", " << group_size;
        const auto [alone, its_scale] = Quantized(x.Slice(0, 1), to, group_size);
        EXPECT_TRUE(BytesOf(alone) == BytesOf(out.Slice(0, 1)) &&
                    BytesOf(its_scale) == BytesOf(scale.Slice(0, 1)));
      }
    }
  }
}

TEST_P(DynamicQuant, RefusesOtherGroupsAndDtypes) {
  const DenseTensor x = RandomTensor(dtype(), {2, 256}, 1);
  EXPECT_REFUSED(Quantized(x, DataType::INT8, 64), "group_size must be -1 or 128");
  EXPECT_REFUSED(Quantized(x, DataType::FLOAT8_E5M2, -1), "out_dtype must");
}

}  // namespace
}  // namespace phi::test
