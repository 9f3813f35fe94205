// The CPU turns a few rows of weights at a time into float32, and multiplies those.
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "kernels/linear/epilogue_cpu.h"
#include "kernels/linear/general/packing.h"
#include "kernels/linear/general/problem.h"
#include "phi/funcs/gemm/host_dots.h"

namespace phi::linear::general {
namespace {

void WidenE4m3(const uint8_t* from, int count, float* to) {
  static const std::array<float, 256> by_bits = [] {
    std::array<float, 256> values{};
    for (size_t bits = 0; bits < values.size(); ++bits)
      values[bits] = float8_e4m3fn::FromBits(static_cast<uint8_t>(bits));
    return values;
  }();
  for (int i = 0; i < count; ++i) to[i] = by_bits[from[i]];
}

// It writes whole units.
template <int kBits>
void Unpack(const uint8_t* from, int count, float* to) {
  for (int first = 0; first < count; first += CodesInUnit(kBits), from += 2 * kUnitWords) {
    uint16_t words[kUnitWords];
    std::memcpy(words, from, sizeof(words));
    for (int field = 0; field < 16 / kBits; ++field) {
      for (const uint16_t word : words)
        *to++ = static_cast<float>(word >> kBits * field & ((1 << kBits) - 1));
    }
  }
}

float ScaleAt(const Scales& s, int i) {
  if (s.dtype == DataType::FLOAT16) return static_cast<const float16*>(s.data)[i];
  if (s.dtype == DataType::BFLOAT16) return static_cast<const bfloat16*>(s.data)[i];
  return static_cast<const float*>(s.data)[i];
}

template <typename T>
float ZeroAt(const Problem<T>& p, int i) {
  if (p.format == Format::kE4m3) return 0;
  const int most = p.format == Format::kInt4 ? 15 : 255;
  const int zero = p.scales.zeros != nullptr ? p.scales.zeros[i] : most / 2 + 1;
  if (zero > most) ReportDataFault(p.faults, kQuantizationFault);
  return static_cast<float>(zero & most);
}

template <typename T>
void Dequantize(const Problem<T>& p, int expert, int row, float* to) {
  const auto widen = p.format == Format::kInt4   ? Unpack<4>
                     : p.format == Format::kInt8 ? Unpack<8>
                                                 : WidenE4m3;
  widen(p.WeightsOf(expert, row), p.depth, to);
  const Scales& s = p.scales;
  const int span = s.columns == 1 ? p.depth : 1 << s.span_shift;
  for (int first = 0, i = s.FirstOf(expert, row); first < p.depth; first += span, ++i) {
    const float scale = ScaleAt(s, i), zero = ZeroAt(p, i);
    for (int k = first, end = std::min(first + span, p.depth); k < end; ++k)
      to[k] = scale * (to[k] - zero);
  }
}

template <typename T>
void LoadToken(const Problem<T>& p, int token, float* to) {
  const int row = p.experts.SourceOf(token, p.tokens, p.faults);
  if (p.x_scales == nullptr)
    return void(std::copy_n(reinterpret_cast<const T*>(p.x[row]), p.depth, to));
  WidenE4m3(p.x[row], p.depth, to);
  const float* scales = p.x_scales + int64_t{row} * p.x_scale_columns;
  for (int k = 0; k < p.depth; ++k) to[k] *= scales[p.x_scale_columns > 1 ? k / kLongestSpan : 0];
}

template <typename T>
void SumRows(const Problem<T>& p, int expert, funcs::HostRows<const float> x, int tokens,
             funcs::HostRows<float> sums) {
  const int rows = p.weight_rows();
  if (p.format == Format::kPlain) {
    const funcs::HostRows<const T> weight{reinterpret_cast<const T*>(p.WeightsOf(expert, 0)),
                                          p.weight.stride / int64_t{sizeof(T)}};
    return funcs::DotRows<T, float>(x, weight, tokens, rows, p.depth, sums);
  }
  constexpr int kRowsAtOnce = 8;
  const int64_t stride = p.depth + CodesInUnit(4);
  std::vector<float> weights(kRowsAtOnce * stride);
  for (int first = 0; first < rows; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, rows - first);
    for (int i = 0; i < count; ++i) Dequantize(p, expert, first + i, &weights[i * stride]);
    funcs::DotRows<float>(x, {weights.data(), stride}, tokens, count, p.depth,
                          {sums.data + first, sums.stride});
  }
}

}  // namespace

template <typename T>
void MultiplyOnCpu(const Problem<T>& p) {
  const int most = std::min(p.tokens, 96);
  const int64_t rows = p.weight_rows(), depth = p.depth;
  std::vector<float> x(most * depth), sums(most * rows);
  const auto multiply = [&](int expert, int begin, int end) {
    for (int first = begin; first < end; first += most) {
      const int tokens = std::min(most, end - first);
      for (int i = 0; i < tokens; ++i) LoadToken(p, first + i, x.data() + i * depth);
      SumRows(p, expert, {x.data(), depth}, tokens, {sums.data(), rows});
      for (int i = 0; i < tokens; ++i) Finish(p, expert, first + i, &sums[i * rows]);
    }
  };
  if (p.experts.count == 0) return multiply(0, 0, p.tokens);

  int begin = p.experts.FirstRow(0, p.tokens, p.faults);
  for (int expert = 0; expert < p.experts.count; ++expert) {
    const int end = p.experts.FirstRow(expert + 1, p.tokens, p.faults);
    if (end < begin) ReportDataFault(p.faults, kRoutingFault);
    multiply(expert, begin, end);
    begin = end;
  }
  p.out.WithElements([&](auto* out) {
    for (int64_t row = begin; row < p.tokens; ++row)
      std::fill_n(out + row * p.out.stride, p.outputs, std::decay_t<decltype(*out)>{});
  });
}

template void MultiplyOnCpu(const Problem<float>&);
template void MultiplyOnCpu(const Problem<float16>&);
template void MultiplyOnCpu(const Problem<bfloat16>&);

}  // namespace phi::linear::general
