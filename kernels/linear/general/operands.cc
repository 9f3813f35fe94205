#include "kernels/linear/general/operands.h"

#include "kernels/linear/general/packing.h"

namespace phi::linear::general {
namespace {

using numeric::DivUp;

constexpr int64_t kMostDepth = 1 << 24;
constexpr DataType kE4m3 = DataType::FLOAT8_E4M3FN;

// A table's shape and shifts, from the shape of its tensor. Nothing if that is of no known kind.
std::optional<Scales> KindOf(const DDim& scales, const DDim& weight, int64_t depth) {
  const int leading = weight.size() - 2, own = scales.size() - leading;
  if (own < 1 || own > 2 || (leading > 0 && scales[0] != weight[0])) return {};
  const int64_t outputs = weight[leading], rows = scales[leading];
  const int64_t columns = own == 2 ? scales[leading + 1] : 1;
  const auto kind = [&](int row_shift, int span_shift) {
    return Scales{nullptr,   nullptr,   {}, static_cast<int>(rows), static_cast<int>(columns),
                  row_shift, span_shift};
  };
  if (rows == 1 && columns == 1) return kind(31, 7);
  if (own == 1 || columns == 0) return {};
  if (rows == outputs && columns == 1) return kind(0, 7);
  for (const int shift : {7, 6, 5}) {
    if (rows == outputs && columns == DivUp(depth, 1 << shift)) return kind(0, shift);
  }
  if (rows == DivUp(outputs, 128) && columns == DivUp(depth, 128)) return kind(7, 7);
  return {};
}

void CheckScales(const ArgumentChecks& check, const OperandMetas& given, int64_t depth) {
  const MetaTensor& scales = given.weight_scale;
  const bool is_e4m3 = given.weight.dtype() == kE4m3;
  check.That(static_cast<bool>(scales), "weight_scale must be given with quantised weights");
  check.Dtype("weight_scale", scales, kDataTypes<float, float16, bfloat16>);
  const std::optional<Scales> kind = KindOf(scales.dims(), given.weight.dims(), depth);
  check.That(
      kind && (!is_e4m3 || kind->span_shift == 7),
      "weight_scale must have shape [1], [N, 1], [N, ceil(K / g)] where g is %s, or "
      "[ceil(N / 128), ceil(K / 128)]%s. But it has shape %s, where weight has %s and K is %d",
      is_e4m3 ? "128" : "32, 64 or 128",
      given.weight.dims().size() == 3 ? ", after an axis for the experts" : "", scales.dims(),
      given.weight.dims(), depth);
  check.That(scales.numel() <= INT32_MAX,
             "weight_scale must have fewer than 2^31 elements, but has shape %s", scales.dims());
  check.Contiguous("weight_scale", scales);
  if (!given.zeros) return;
  check.That(!is_e4m3, "zeros must be absent if weight is float8_e4m3fn");
  check.Dtype("zeros", given.zeros, {DataType::UINT8});
  check.That(given.zeros.dims() == scales.dims(),
             "zeros must have weight_scale's shape %s, but has shape %s", scales.dims(),
             given.zeros.dims());
  check.Contiguous("zeros", given.zeros);
}

void CheckXScale(const ArgumentChecks& check, const MetaTensor& x, const MetaTensor& x_scale) {
  check.That(static_cast<bool>(x_scale) == (x.dtype() == kE4m3),
             "x_scale must be given if x is float8_e4m3fn, and only then; x is %s", x.dtype());
  if (!x_scale) return;
  check.Dtype("x_scale", x_scale, {DataType::FLOAT32});
  const int last = x.dims().size() - 1;
  DDim rows = x.dims(), spans = x.dims();
  rows[last] = 1;
  spans[last] = std::max<int64_t>(DivUp(spans[last], kLongestSpan), 1);
  check.That(x_scale.dims() == rows || x_scale.dims() == spans,
             "x_scale must have shape %s, or %s for each 128 inputs, but has shape %s", rows, spans,
             x_scale.dims());
  check.Contiguous("x_scale", x_scale);
}

}  // namespace

DataType CheckOperands(const ArgumentChecks& check, const OperandMetas& given,
                       DataType* out_dtype) {
  const auto& [x, weight, weight_scale, zeros, x_scale, bits] = given;
  check.That(x.dims().size() >= 1, "x must have at least one axis, but has shape %s", x.dims());
  const int64_t depth = x.dims()[x.dims().size() - 1],
                width = weight.dims()[weight.dims().size() - 1];
  check.That(depth <= kMostDepth, "x must have at most 2^24 columns, but has shape %s", x.dims());
  if (bits == 0) {
    check.Dtype("x", x, kDataTypes<float, float16, bfloat16>);
    check.That(weight.dtype() == x.dtype(), "weight must be %s like x if bits is 0, but is %s",
               x.dtype(), weight.dtype());
    check.That(!weight_scale && !zeros, "weight_scale and zeros must be absent if bits is 0");
  } else {
    check.Dtype("x", x, kDataTypes<float16, bfloat16, float8_e4m3fn>);
    check.Dtype("weight", weight, {DataType::UINT8, kE4m3});
    check.That(x.dtype() != kE4m3 || weight.dtype() == kE4m3,
               "weight must be float8_e4m3fn if x is, but is %s", weight.dtype());
    check.That(weight.dtype() != kE4m3 || bits == 8,
               "bits must be 8 if weight is float8_e4m3fn, but is %d", bits);
  }
  if (bits != 0 && weight.dtype() == DataType::UINT8) {
    check.That(width == PackedBytes(depth, bits),
               "weight must have rows of %d bytes, as weight_pack makes of %d inputs in %d bits, "
               "but has shape %s",
               PackedBytes(depth, bits), depth, bits, weight.dims());
  } else {
    check.That(width == depth, "x's last axis must be weight's, but x has shape %s and weight %s",
               x.dims(), weight.dims());
  }
  if (bits != 0) CheckScales(check, given, depth);
  CheckXScale(check, x, x_scale);

  if (x.dtype() == kE4m3) {
    check.That(*out_dtype != DataType::UNDEFINED, "out_dtype must be given if x is float8_e4m3fn");
    check.Dtype("out_dtype", *out_dtype, kDataTypes<float, float16, bfloat16>);
    return *out_dtype;
  }
  if (*out_dtype == DataType::UNDEFINED) *out_dtype = x.dtype();
  return x.dtype();
}

ByteRows ByteRowsOf(const DenseTensor& tensor) {
  const auto size = static_cast<int64_t>(SizeOf(tensor.dtype()));
  const int64_t width = tensor.dims()[tensor.dims().size() - 1];
  // A single row's stride means nothing, so it gets one that suits TMA.
  const int64_t stride =
      tensor.numel() == width ? DivUp(width * size, 16) * 16 : RowStride(tensor).value_or(0) * size;
  return {static_cast<const uint8_t*>(tensor.data()), stride, static_cast<int>(width * size)};
}

Scales ScalesOf(const Operands& given) {
  Scales scales = KindOf(given.weight_scale->dims(), given.weight.dims(),
                         given.x.dims()[given.x.dims().size() - 1])
                      .value_or(Scales{});
  scales.data = given.weight_scale->data();
  scales.dtype = given.weight_scale->dtype();
  if (given.zeros != nullptr) scales.zeros = given.zeros->data<uint8_t>();
  return scales;
}

}  // namespace phi::linear::general
