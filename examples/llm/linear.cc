#include "linear.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>
#include <thread>

#include "device.h"

namespace llm {
namespace {

using phi::DenseTensor;

int64_t DivUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// quant_linear's groups have at most 128 inputs, so a longer one has its value repeated.
template <typename T>
DenseTensor UploadTable(const phi::DeviceContext& ctx, const Codes& c,
                        const std::vector<T>& table) {
  const int64_t groups = DivUp(c.inputs, c.group);
  const int64_t span = groups == 1 ? c.group : std::gcd(c.group, int64_t{128}),
                spans = DivUp(c.inputs, span);
  std::vector<T> values(c.outputs() * spans);
  for (int64_t i = 0; i < c.outputs() * spans; ++i)
    values[i] = table[i / spans * groups + i % spans * span / c.group];
  DenseTensor tensor;
  example::Upload(ctx, std::move(values), {c.outputs(), spans}, &tensor);
  return tensor;
}

// Each group's range, with 0 in it, is cut into equal steps.
template <typename T>
void RoundRows(const T* weights, int64_t first_row, int64_t end_row, Codes* c) {
  const int64_t groups = DivUp(c->inputs, c->group);
  const auto most = static_cast<float>((1 << c->bits) - 1);
  std::vector<float> values;
  for (int64_t i = first_row * groups; i < end_row * groups; ++i) {
    const int64_t column = i % groups * c->group, first = i / groups * c->inputs + column;
    values.assign(weights + first, weights + first + std::min(c->group, c->inputs - column));
    float low = 0, high = 0, poison = 0;
    for (const float value : values) {
      low = std::min(low, value);
      high = std::max(high, value);
      poison += 0 * value;  // NaN unless they are all finite
    }
    const float scale = T(std::max((high - low) / most, 1e-7F) + poison);
    const auto code = [&](float steps) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and lround is a slow call.
      return steps > 0 ? static_cast<uint8_t>(std::min(steps, most) + 0.5F) : uint8_t{0};
    };
    c->scales[i] = scale;
    const auto zero = static_cast<float>(c->zeros[i] = code(-low / scale));
    std::transform(values.begin(), values.end(), c->codes.begin() + first,
                   [&](float value) { return code(value / scale + zero); });
  }
}

Codes RoundToIntegers(const DenseTensor& weight, int bits, int64_t group) {
  const int64_t rows = weight.dims()[0], inputs = weight.dims()[1],
                scales = rows * DivUp(inputs, group);
  Codes codes{inputs,
              bits,
              false,
              group,
              std::vector<uint8_t>(weight.numel()),
              std::vector<float>(scales),
              weight.dtype(),
              std::vector<uint8_t>(scales)};
  const int64_t each = DivUp(rows, std::max(std::thread::hardware_concurrency(), 1U));
  std::vector<std::future<void>> parts;
  for (int64_t first = 0; first < rows; first += each) {
    parts.push_back(std::async(std::launch::async, [&, first, end = std::min(first + each, rows)] {
      if (weight.dtype() == phi::DataType::FLOAT16)
        return RoundRows(weight.data<phi::float16>(), first, end, &codes);
      RoundRows(weight.data<phi::bfloat16>(), first, end, &codes);
    }));
  }
  for (std::future<void>& part : parts) part.get();
  return codes;
}

template <typename T>
void KeepOf(const Share& rows, const Share& columns, std::vector<T>* table) {
  std::vector<T> kept;
  for (int64_t row = rows.begin; row < rows.end() && !table->empty(); ++row) {
    const auto first = table->begin() + row * columns.all + columns.begin;
    kept.insert(kept.end(), first, first + columns.size);
  }
  *table = std::move(kept);
}

}  // namespace

void Codes::Keep(const Share& rows, const Share& columns) {
  if (rows.is_whole() && columns.is_whole()) return;
  PADDLE_ENFORCE(columns.is_whole() || permutation.empty(),
                 "it has act-order, so ranks cannot share its inputs");
  Share groups = 1;
  if (group < inputs) {
    PADDLE_ENFORCE(
        columns.begin % group == 0 && (columns.end() % group == 0 || columns.end() == inputs),
        "a rank's %d inputs would cut one of its groups of %d; try fewer ranks", columns.size,
        group);
    groups = {DivUp(inputs, group), columns.begin / group, DivUp(columns.size, group)};
  }
  KeepOf(rows, columns, &codes);
  KeepOf(rows, groups, &scales);
  KeepOf(rows, groups, &zeros);
  inputs = columns.size;
}

void Codes::Append(const Codes& more) {
  PADDLE_ENFORCE(
      more.permutation == permutation,
      "its act-order differs from that of a layer with the same input, which is not supported");
  PADDLE_ENFORCE(more.group == group,
                 "its scales are of another kind than those of a layer with the same input");
  if (more.scale_dtype != scale_dtype) scale_dtype = phi::DataType::FLOAT32;
  codes.insert(codes.end(), more.codes.begin(), more.codes.end());
  scales.insert(scales.end(), more.scales.begin(), more.scales.end());
  zeros.insert(zeros.end(), more.zeros.begin(), more.zeros.end());
}

Linear Upload(const phi::DeviceContext& ctx, const Codes& c, Activations activations) {
  Linear linear;
  linear.bits = c.bits;
  linear.activations = activations;
  const phi::DenseTensorMeta meta(c.is_e4m3 ? phi::DataType::FLOAT8_E4M3FN : phi::DataType::UINT8,
                                  {c.outputs(), c.inputs});
  DenseTensor codes;
  phi::Copy(ctx, DenseTensor::Borrow(const_cast<uint8_t*>(c.codes.data()), phi::CPUPlace(), meta),
            ctx.GetPlace(),
            /*blocking=*/true, c.is_e4m3 ? &linear.weight : &codes);
  if (!c.is_e4m3) phi::FindOp("weight_pack")(ctx, {codes}, {c.bits}, {&linear.weight});
  linear.scales = example::Cast(ctx, UploadTable(ctx, c, c.scales), c.scale_dtype);
  const auto is_middle = [&](uint8_t zero) { return zero == 1 << (c.bits - 1); };
  if (!std::all_of(c.zeros.begin(), c.zeros.end(), is_middle))
    linear.zeros = UploadTable(ctx, c, c.zeros);
  if (!c.permutation.empty()) {
    DenseTensor permutation;
    example::Upload(ctx, c.permutation, {c.inputs}, &permutation);
    linear.permutation = permutation;
  }
  return linear;
}

Rounding RoundingNamed(const std::string& name) {
  PADDLE_ENFORCE(name == "int4" || name == "int8" || name == "fp8",
                 "--quantize must be int4, int8 or fp8, but is %s", name);
  return name == "int4" ? Rounding::kInt4 : name == "int8" ? Rounding::kInt8 : Rounding::kFp8;
}

Linear Quantize(const phi::DeviceContext& ctx, const DenseTensor& weight, Rounding rounding) {
  if (rounding == Rounding::kNone) return {weight};
  if (rounding == Rounding::kFp8) {
    DenseTensor codes, scales;
    phi::FindOp("dynamic_quant")(ctx, {weight}, {}, {&codes, &scales});
    return {codes, {}, 8, scales, {}, {}, Activations::kE4m3Rows};
  }
  DenseTensor on_host;
  phi::Copy(ctx, weight, phi::CPUPlace(), /*blocking=*/true, &on_host);
  return Upload(ctx, RoundToIntegers(on_host, rounding == Rounding::kInt4 ? 4 : 8, 128),
                Activations::kUnquantized);
}

}  // namespace llm
