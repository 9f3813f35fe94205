#include <numeric>

#include "tests/kernels/linear/quant_inputs.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

class WeightPack : public OnEachBackend {
 protected:
  std::string HexOf(const std::vector<uint8_t>& row, int bits) const {
    const DenseTensor codes = HostTensor({1, static_cast<int64_t>(row.size())}, row);
    std::string hex;
    for (const char byte : BytesOf(RunOp(ctx(), "weight_pack", {codes}, {bits})))
      hex += Sprintf("%02x", byte & 0xff);
    return hex;
  }
};
PHI_RUN_ON_EACH_BACKEND(WeightPack);

// Users keep these bytes in files. They must never change.
TEST_P(WeightPack, HasTheBytesOfVersion1) {
  std::vector<uint8_t> codes(35);
  for (int k = 0; k < 35; ++k) codes[k] = (k + k / 16 * 3) % 16;
  EXPECT_EQ(HexOf(codes, 4),
            "80b391c4a2d5b3e6c4f7d508e619f72a"
            "06000700080000000000000000000000");
  codes.resize(19);
  std::iota(codes.begin(), codes.end(), 0xe0);
  EXPECT_EQ(HexOf(codes, 8),
            "e0e8e1e9e2eae3ebe4ece5ede6eee7ef"
            "f000f100f20000000000000000000000");
}

TEST_P(WeightPack, PacksEachRowOfEachExpertAlone) {
  for (const int bits : {4, 8}) {
    const DenseTensor codes = RandomTensor(DataType::UINT8, {3, 5, 203}, 1, 0, (1 << bits) - 1);
    const DenseTensor packed = RunOp(ctx(), "weight_pack", {codes}, {bits});
    EXPECT_EQ(packed.dims(), DDim({3, 5, bits == 4 ? 112 : 208}));
    EXPECT_TRUE(BytesOf(packed) == BytesOf(PackedByHand(Reshaped(codes, {15, 203}), bits)));
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(WeightPack, ACodeThatIsTooLargeIsADataFaultAndSpoilsNoOther) {
  std::vector<uint8_t> codes(9, 1);
  codes[0] = 0xf2;
  EXPECT_EQ(HexOf(codes, 4).substr(0, 8), "12000100");
  EXPECT_EQ(ctx().TakeDataFaults(), kQuantizationFault);
  EXPECT_REFUSED(HexOf(codes, 2), "bits must be 4 or 8");
}

}  // namespace
}  // namespace phi::test
