#include "tests/conformance/row.h"
#include "tests/kernels/linear/reference.h"

namespace phi::test {
namespace {

constexpr float kAlpha = 0.75F;

// The suite spreads the small one's rows 2^30 elements apart, so its weight has only three. TMA
// can read the two large ones, until the suite shifts them.
Example Linear(DataType dtype, Size size) {
  const LinearShape shapes[] = {{0, 8, 9}, {3, 3, 1001}, {70, 136, 328}, {65537, 8, 8}};
  LinearInputs in = RandomLinearInputs(dtype, shapes[static_cast<int>(size)],
                                       size == Size::kLarge ? "swiglu" : "silu");
  in.alpha = kAlpha;
  return {{in.x, in.weight, *in.bias, *in.residual}, in.Attributes()};
}

void ExpectLinear(const Example& example, const std::vector<DenseTensor>& outputs) {
  const auto& in = example.inputs;
  const bool is_gated = in[1].dims()[0] != in[3].dims()[1];
  EXPECT_TRUE(
      IsLinearOf(outputs[0], {in[0], in[1], in[2], in[3], is_gated ? "swiglu" : "silu", kAlpha}));
}

PHI_CONFORMANCE_ROW(linear, Linear, ExpectLinear, {"x", "weight", "residual"});

}  // namespace
}  // namespace phi::test
