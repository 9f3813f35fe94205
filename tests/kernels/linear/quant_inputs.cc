#include "tests/kernels/linear/quant_inputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "phi/common/numeric.h"
#include "tests/kernels/linear/reference.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using numeric::DivUp;
constexpr DataType kE4m3 = DataType::FLOAT8_E4M3FN;

DenseTensor RandomCodes(const DDim& dims, int bits, uint32_t seed) {
  std::minstd_rand random(seed);
  std::vector<uint8_t> codes(product(dims));
  for (uint8_t& code : codes) code = random() >> 8 & ((1 << bits) - 1);
  return HostTensor(dims, codes);
}

// Where a row's code k starts, counting bits from the lowest of the row's first byte.
int64_t BitOf(int64_t k, int bits) {
  const int64_t in_unit = k % (128 / bits);
  return k / (128 / bits) * 128 + in_unit % 8 * 16 + in_unit / 8 * bits;
}

DDim ScaleDims(int group, int64_t rows, int64_t depth) {
  if (group == Scheme::kTensor) return {1};
  if (group == Scheme::kChannel) return {rows, 1};
  if (group == Scheme::kBlocks) return {DivUp(rows, 128), DivUp(depth, 128)};
  return {rows, DivUp(depth, group)};
}

DenseTensor DequantizedWeight(const QuantInputs& in, int64_t depth) {
  const int64_t rows = in.weight.dims()[0], width = in.weight.dims()[1];
  const DDim& table = in.weight_scale.dims();
  const int64_t columns = table.size() == 1 ? 1 : table[1];
  const int64_t rows_each = table[0] == rows ? 1 : table[0] == 1 ? rows : 128;
  int64_t group = 32;
  while (DivUp(depth, group) > columns) group *= 2;
  const std::vector<double> scales = AsDoubles(in.weight_scale), stored = AsDoubles(in.weight);
  const std::vector<double> zeros =
      in.zeros ? AsDoubles(*in.zeros) : std::vector<double>(scales.size(), 1 << (in.bits - 1));
  const std::vector<double> permutation =
      in.permutation ? AsDoubles(*in.permutation) : std::vector<double>();
  std::vector<double> weight(rows * depth);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t entry = row / rows_each * columns + k / group, bit = BitOf(k, in.bits);
      const auto code = [&] {
        return static_cast<int>(stored[row * width + bit / 8]) >> bit % 8 & ((1 << in.bits) - 1);
      };
      const double value =
          in.weight.dtype() == kE4m3 ? stored[row * width + k] : code() - zeros[entry];
      weight[row * depth + (in.permutation ? static_cast<int64_t>(permutation[k]) : k)] =
          scales[entry] * value;
    }
  }
  return HostTensor({rows, depth}, weight);
}

}  // namespace

QuantInputs QuantInputs::On(const DeviceContext& ctx) const {
  QuantInputs copy = *this;
  static_cast<LinearInputs&>(copy) = LinearInputs::On(ctx);
  copy.weight_scale = ToDevice(ctx, weight_scale);
  for (optional<DenseTensor>* tensor : {&copy.zeros, &copy.permutation, &copy.x_scale}) {
    if (*tensor) *tensor = ToDevice(ctx, **tensor);
  }
  return copy;
}

QuantInputs QuantInputs::Tokens(int64_t begin, int64_t end) const {
  QuantInputs some = *this;
  some.x = x.Slice(begin, end);
  if (x_scale) some.x_scale = x_scale->Slice(begin, end);
  if (residual) some.residual = residual->Slice(begin, end);
  return some;
}

void QuantInputs::Run(const DeviceContext& ctx, DenseTensor* out) const {
  FindOp("quant_linear")(ctx, Tensors(), Attributes(), {out});
}

DenseTensor QuantInputs::ResultOn(const DeviceContext& ctx) const {
  DenseTensor out;
  On(ctx).Run(ctx, &out);
  return ToHost(ctx, out);
}

const std::vector<Scheme>& Schemes() {
  using S = Scheme;
  constexpr DataType kF16 = DataType::FLOAT16, kBf16 = DataType::BFLOAT16, kF32 = DataType::FLOAT32;
  static const std::vector<Scheme> schemes = {
      {"int4", S::kInt4, 128, kBf16},
      {"int4_zeros", S::kInt4, 64, kF16, true},
      {"int4_act_order", S::kInt4, 32, kF32, true, true},
      {"int4_channel", S::kInt4, S::kChannel, kF16, true},
      {"int8", S::kInt8, S::kChannel, kF32},
      {"int8_zeros", S::kInt8, 32, kBf16, true},
      {"int8_act_order", S::kInt8, 64, kF16, false, true},
      {"e4m3_tensor", S::kE4m3, S::kTensor, kF32},
      {"e4m3_blocks", S::kE4m3, S::kBlocks, kBf16},
      {"both_e4m3", S::kE4m3, S::kChannel, kF32, false, false, S::kE4m3Rows},
      {"both_e4m3_blocks", S::kE4m3, S::kBlocks, kF32, false, false, S::kE4m3Groups},
  };
  return schemes;
}

const Scheme& SchemeNamed(const std::string& name) {
  return *std::find_if(Schemes().begin(), Schemes().end(),
                       [&](const Scheme& s) { return s.name == name; });
}

DenseTensor PackedByHand(const DenseTensor& codes, int bits) {
  const int64_t rows = codes.dims()[0], depth = codes.dims()[1],
                width = DivUp(depth * bits, 128) * 16;
  const uint8_t* code = codes.data<uint8_t>();
  std::vector<uint8_t> bytes(rows * width);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t bit = BitOf(k, bits);
      bytes[row * width + bit / 8] |= *code++ << bit % 8;
    }
  }
  return HostTensor({rows, width}, bytes);
}

QuantInputs RandomQuantInputs(const Scheme& s, DataType dtype, LinearShape shape,
                              const std::string& activation) {
  const auto [tokens, outputs, depth] = shape;
  QuantInputs in{RandomLinearInputs(dtype, shape, activation), s.weights == Scheme::kInt4 ? 4 : 8};
  const DDim dims = in.weight.dims(), table = ScaleDims(s.group, dims[0], depth);
  in.weight = s.weights == Scheme::kE4m3 ? Noise(kE4m3, dims, 5, 448)
                                         : PackedByHand(RandomCodes(dims, in.bits, 5), in.bits);
  const double largest = s.weights == Scheme::kE4m3 ? 448 : 1 << (in.bits - 1);
  in.weight_scale = Noise(s.scale_dtype, table, 6, 4 / largest / std::sqrt(depth + 1));
  if (s.has_zeros) in.zeros = RandomCodes(table, in.bits, 7);
  if (s.has_act_order) {
    std::vector<int32_t> order(depth);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::minstd_rand(depth));
    in.permutation = HostTensor({depth}, order);
  }
  if (s.tokens == Scheme::k16Bits) return in;
  in.x = Noise(kE4m3, {tokens, depth}, 8, 448);
  in.x_scale = Noise(DataType::FLOAT32,
                     {tokens, s.tokens == Scheme::kE4m3Rows ? 1 : DivUp(depth, 128)}, 9, 0.01);
  in.out_dtype = dtype;
  return in;
}

testing::AssertionResult IsQuantLinearOf(const DenseTensor& out, const QuantInputs& in,
                                         int64_t output_step) {
  const int64_t depth = in.x.dims()[in.x.dims().size() - 1];
  LinearInputs plain = static_cast<const LinearInputs&>(in);
  plain.out_dtype = in.OutDtype();
  plain.weight = DequantizedWeight(in, depth);
  if (!in.x_scale) return IsLinearOf(out, plain, output_step);

  std::vector<double> x = AsDoubles(in.x);
  const std::vector<double> scales = AsDoubles(*in.x_scale);
  const int64_t columns = in.x_scale->dims()[in.x_scale->dims().size() - 1];
  for (int64_t i = 0; i < in.x.numel(); ++i)
    x[i] *= scales[i / depth * columns + i % depth / 128 % columns];
  plain.x = HostTensor(in.x.dims(), x);
  // Within 128 inputs, e4m3 tensor cores keep some 14 bits.
  return IsLinearOf(out, plain, output_step, 0x1p-12);
}

testing::AssertionResult IsDynamicQuantOf(const DenseTensor& out, const DenseTensor& scale,
                                          const DenseTensor& x, int group_size) {
  const int64_t width = x.dims()[1], size = group_size < 0 ? width : group_size,
                groups = DivUp(width, size);
  if (out.dims() != x.dims() || scale.dims() != DDim{x.dims()[0], groups})
    return testing::AssertionFailure()
           << "the shapes are " << out.dims() << " and " << scale.dims();
  std::vector<double> codes = AsDoubles(x), scales(scale.numel(), 1e-10), slack;
  const auto own_scale = [&](int64_t i) -> double& {
    return scales[i / width * groups + i % width / size];
  };
  for (int64_t i = 0; i < x.numel(); ++i) own_scale(i) = std::max(own_scale(i), std::abs(codes[i]));
  const double bound = out.dtype() == kE4m3 ? 448 : 127;
  for (double& value : scales) slack.push_back(0x1p-23 * (value /= bound));
  for (int64_t i = 0; i < x.numel(); ++i) codes[i] /= own_scale(i);
  if (testing::AssertionResult result = RoundsFrom(scale, scales, slack); !result)
    return result << ", in scale";
  const double error = 0x1p-22 * bound;
  return RoundsFrom(out, codes, {out.dtype() == kE4m3 ? error : 0.5 + error});
}

}  // namespace phi::test
