#include "tests/conformance/row.h"
#include "tests/kernels/linear/grouped_inputs.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr DataType kE4m3 = DataType::FLOAT8_E4M3FN;

optional<DenseTensor> IfPresent(const DenseTensor& tensor) {
  return tensor.meta().valid() ? optional<DenseTensor>(tensor) : std::nullopt;
}

// As for linear. The large one has several slices of K.
LinearShape ShapeOf(Size size) {
  const LinearShape shapes[] = {{0, 8, 9}, {3, 3, 1001}, {70, 72, 560}, {65537, 8, 16}};
  return shapes[static_cast<int>(size)];
}

Example QuantLinear(DataType dtype, Size size) {
  const bool is_large = size == Size::kLarge;
  const char* scheme = dtype == kE4m3                           ? "both_e4m3_blocks"
                       : dtype == DataType::FLOAT16 && is_large ? "e4m3_blocks"
                                                                : "int4_act_order";
  const QuantInputs in =
      RandomQuantInputs(SchemeNamed(scheme), dtype == kE4m3 ? DataType::BFLOAT16 : dtype,
                        ShapeOf(size), is_large ? "swiglu" : "silu");
  return {{in.x, in.weight, in.weight_scale, OrAbsent(in.zeros), OrAbsent(in.permutation),
           OrAbsent(in.x_scale), *in.bias, *in.residual},
          in.Attributes()};
}

void ExpectQuantLinear(const Example& example, const std::vector<DenseTensor>& outputs) {
  const auto& in = example.inputs;
  const bool is_gated = in[1].dims()[0] != in[7].dims()[1];
  EXPECT_TRUE(IsQuantLinearOf(
      outputs[0], {{in[0], in[1], in[6], in[7], is_gated ? "swiglu" : "silu", 1, in[7].dtype()},
                   in[1].dtype() == kE4m3 ? 8 : 4,
                   in[2],
                   IfPresent(in[3]),
                   IfPresent(in[4]),
                   IfPresent(in[5])}));
}

Example GroupedLinear(DataType dtype, Size size) {
  const Scheme* scheme = dtype == kE4m3               ? &SchemeNamed("both_e4m3_blocks")
                         : dtype == DataType::FLOAT16 ? &SchemeNamed("int4_zeros")
                                                      : nullptr;
  const GroupedInputs in = RandomGroupedInputs(scheme, dtype == kE4m3 ? DataType::BFLOAT16 : dtype,
                                               ShapeOf(size), 4, 2, "swiglu");
  return {in.Tensors(), in.Attributes()};
}

void ExpectGroupedLinear(const Example& example, const std::vector<DenseTensor>& outputs) {
  const auto& in = example.inputs;
  const int bits = !in[5].meta().valid() ? 0 : in[1].dtype() == kE4m3 ? 8 : 4;
  const QuantInputs all{{in[0], in[1], in[4], {}, "swiglu", 1, in[4].dtype()},
                        bits,
                        in[5],
                        IfPresent(in[6]),
                        {},
                        IfPresent(in[7])};
  EXPECT_TRUE(IsGroupedLinearOf(outputs[0], {all, 2, in[2], in[3]}));
}

Example WeightPack(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1, 0, 15)}, {4}};
}

void ExpectWeightPack(const Example& example, const std::vector<DenseTensor>& outputs) {
  const DenseTensor expected = PackedByHand(example.inputs[0], 4);
  EXPECT_EQ(outputs[0].dims(), expected.dims());
  EXPECT_TRUE(BytesOf(outputs[0]) == BytesOf(expected));
}

Example DynamicQuant(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1)}, {kE4m3, dtype == DataType::FLOAT16 ? 128 : -1}};
}

void ExpectDynamicQuant(const Example& example, const std::vector<DenseTensor>& outputs) {
  const DenseTensor& x = example.inputs[0];
  EXPECT_TRUE(
      IsDynamicQuantOf(outputs[0], outputs[1], x, x.dtype() == DataType::FLOAT16 ? 128 : -1));
}

PHI_CONFORMANCE_ROW(quant_linear, QuantLinear, ExpectQuantLinear, {"x", "weight", "residual"});
PHI_CONFORMANCE_ROW(grouped_linear, GroupedLinear, ExpectGroupedLinear, {"x"});
PHI_CONFORMANCE_ROW(weight_pack, WeightPack, ExpectWeightPack, {"codes"});
PHI_CONFORMANCE_ROW(dynamic_quant, DynamicQuant, ExpectDynamicQuant, {"x"});

}  // namespace
}  // namespace phi::test
