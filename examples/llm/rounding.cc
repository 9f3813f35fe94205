#include "rounding.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>

namespace llm {
namespace {

using phi::DenseTensor;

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

}  // namespace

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
