// Nothing is rounded to 16 bits before the result.
#include "tests/support/rounding.h"

#include "tests/kernels/linear/inputs.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr DataType kFloat = DataType::FLOAT32;

class LinearRounding : public OnEachBackendAndDtype {
 protected:
  // A quarter of the gap above 1. One or two of them vanish when a sum near 1 is rounded.
  static double Crumb() { return EpsilonOf(dtype()) / 4; }

  static DenseTensor Filled(DataType type, const DDim& dims, double value) {
    return HostTensor(type, dims, std::vector<double>(product(dims), value));
  }

  // x is all 1, and each row of the weights is `row`.
  static LinearInputs Summing(LinearShape shape, const std::vector<double>& row) {
    std::vector<double> weights;
    for (int64_t i = 0; i < shape.outputs; ++i) {
      weights.insert(weights.end(), row.begin(), row.end());
      weights.resize((i + 1) * shape.depth);
    }
    return {Filled(dtype(), {shape.tokens, shape.depth}, 1),
            HostTensor(dtype(), {shape.outputs, shape.depth}, weights)};
  }

  // For the wgmma kernel, the mma.sync kernel, and the staged store.
  std::vector<LinearShape> Shapes() const {
    if (backend() == Backend::CPU) return {{4, 8, 8}};
    return {{4, 8, 8}, {4, 8, 3}, {130, 4104, 840}};
  }

  void ExpectAll(const LinearInputs& in, double expected) const {
    const DenseTensor out = in.ResultOn(ctx());
    EXPECT_TRUE(RoundsFrom(out, std::vector<double>(out.numel(), expected)));
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(LinearRounding,
                             testing::Values(DataType::FLOAT16, DataType::BFLOAT16));

TEST_P(LinearRounding, TheSumTheBiasAndTheResidualEachAddACrumb) {
  for (const LinearShape& shape : Shapes()) {
    LinearInputs in = Summing(shape, {1, Crumb()});
    in.bias = Filled(dtype(), {shape.outputs}, Crumb());
    in.residual = Filled(dtype(), {shape.tokens, shape.outputs}, 2 * Crumb());
    in.activation = "relu";
    in.alpha = 2;
    ExpectAll(in, 2 + 8 * Crumb());
    in.out_dtype = kFloat;
    ExpectAll(in, 2 + 6 * Crumb());
  }
}

TEST_P(LinearRounding, AFloat32BiasOrResidualKeepsItsLowBits) {
  for (const LinearShape& shape : Shapes()) {
    LinearInputs in = Summing(shape, {-2});
    in.bias = Filled(kFloat, {shape.outputs}, 1 + Crumb());
    in.residual = Filled(kFloat, {shape.tokens, shape.outputs}, 1 + 2 * Crumb());
    ExpectAll(in, 3 * Crumb());
  }
}

// So far above 0, both activations leave a gate as it is. The result is two crumbs, and
// rounding the gate, the up or their product would lose at least one.
TEST_P(LinearRounding, AGateAndItsUpMeetInFloat32) {
  for (const auto& [tokens, outputs, depth] : Shapes()) {
    LinearInputs in = Summing({tokens, 2 * outputs, depth}, {32, 32 * Crumb()});
    in.residual = Filled(dtype(), {tokens, outputs}, -1);
    in.alpha = 1.0F / 1024;
    for (const char* activation : {"swiglu", "geglu_tanh"}) {
      in.activation = activation;
      const DenseTensor out = in.ResultOn(ctx());
      EXPECT_TRUE(RoundsFrom(out, std::vector<double>(out.numel(), 2 * Crumb()), {Crumb() / 16}));
    }
  }
}

TEST_P(LinearRounding, ASumMayPassTheLargestFloat16IfAlphaBringsItBack) {
  for (const LinearShape& shape : Shapes()) {
    LinearInputs in = Summing(shape, {32768, 32768, 32768});
    in.alpha = 0.25F;
    ExpectAll(in, 24576);
  }
}

// The large term is 256 in bfloat16, where adding 1 to it changes nothing.
TEST_P(LinearRounding, PartialSumsOfALongRowStayInFloat32) {
  std::vector<double> row(8192);
  row[0] = 2 / EpsilonOf(dtype());
  row[1] = 1;
  row.back() = -row[0];
  for (const int64_t tokens : {1, 9, 40}) ExpectAll(Summing({tokens, 8, 8192}, row), 1);
}

}  // namespace
}  // namespace phi::test
