#include <cmath>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

const DDim kLarge = {16384, 4096};

// expected(inputs, i) is element i of the output.
template <typename Expected>
auto Matches(Expected expected, double scale = 0) {
  return [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SampleIndices(outputs[0].numel())) {
      CheckClose(outputs.At(0, i), expected(inputs, i), outputs[0].dtype(), scale);
    }
  };
}

// y has x's shape, or is one row or one column of it.
void AddSum(const char* op, const char* variation, const Noise& x, const Noise& y) {
  const int64_t repeats = y.dims[y.dims.size() - 1] == 1 ? x.dims[1] : 1;
  const bool is_sum = std::string(op) == "add";
  AddCase({op,
           Sprintf("%s/%s/%s", x.dtype, variation, ShapeName(x.dims)),
           {{x}, {y}},
           {},
           Matches([=](const HostTensors& in, int64_t i) {
             const double other = in.At(1, i / repeats % in[1].numel());
             return is_sum ? in.At(0, i) + other : in.At(0, i) * other;
           })});
}

void AddCast(DataType from, DataType to) {
  const bool truncates = to == DataType::INT8 || to == DataType::INT32;
  AddCase({"cast",
           Sprintf("%s/to-%s/%s", from, to, ShapeName(kLarge)),
           {{{from, kLarge}}},
           {to},
           Matches([=](const HostTensors& in, int64_t i) {
             return truncates ? std::trunc(in.At(0, i)) : in.At(0, i);
           })});
}

void AddUnary(DataType dtype) {
  const std::string name = Sprintf("%s/%s", dtype, ShapeName(kLarge));
  AddCase({"full",
           name,
           {},
           {IntArray(vectorize(kLarge)), 1.5, dtype},
           Matches([](const HostTensors& /*in*/, int64_t /*i*/) { return 1.5; })});
  AddCase({"scale",
           name,
           {{{dtype, kLarge}}},
           {3.0, 1.0},
           Matches([](const HostTensors& in, int64_t i) { return 3 * in.At(0, i) + 1; })});
  for (const bool approximate : {false, true}) {
    const auto gelu = [=](const HostTensors& in, int64_t i) {
      const double x = in.At(0, i);
      return x / 2 *
             (1 + (approximate ? std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))
                               : std::erf(x / M_SQRT2)));
    };
    AddCase({"gelu",
             Sprintf("%s/%s/%s", dtype, approximate ? "tanh" : "erf", ShapeName(kLarge)),
             {{{dtype, kLarge}}},
             {approximate},
             Matches(gelu, 0.25)});
  }
}

void AddSwiglu(int64_t tokens) {
  constexpr int64_t kWidth = 14336;
  const auto check = [](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SampleIndices(outputs[0].numel())) {
      const int64_t at = i + i / kWidth * kWidth;
      const double x = inputs.At(0, at);
      CheckClose(outputs.At(0, i), x / (1 + std::exp(-x)) * inputs.At(0, at + kWidth),
                 DataType::BFLOAT16);
    }
  };
  AddCase({"swiglu",
           Sprintf("plain/%d", tokens),
           {{{DataType::BFLOAT16, {tokens, 2 * kWidth}}}},
           {},
           check});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const int64_t tokens : {1, 64, 8192}) AddSwiglu(tokens);
  for (const DataType dtype : {DataType::FLOAT32, DataType::BFLOAT16}) {
    for (const DDim& dims : {kLarge, DDim{65536, 1001}, DDim{32, 4096}}) {
      AddSum("add", "same-shape", {dtype, dims}, {dtype, dims});
      AddSum("add", "row", {dtype, dims}, {dtype, {dims[1]}});
      AddSum("add", "column", {dtype, dims}, {dtype, {dims[0], 1}});
    }
    AddSum("add", "row", {dtype, {1 << 24, 3}}, {dtype, {3}});
    AddSum("add", "unaligned", {dtype, kLarge, 0, 1}, {dtype, kLarge, 0, 3});
    AddSum("multiply", "same-shape", {dtype, kLarge}, {dtype, kLarge});
    AddUnary(dtype);
  }
  for (const DataType other : {DataType::FLOAT16, DataType::BFLOAT16, DataType::FLOAT64,
                               DataType::FLOAT8_E4M3FN, DataType::INT8, DataType::INT32}) {
    AddCast(DataType::FLOAT32, other);
    AddCast(other, DataType::FLOAT32);
  }
  AddCast(DataType::FLOAT16, DataType::BFLOAT16);
  AddCast(DataType::BFLOAT16, DataType::FLOAT8_E4M3FN);
  AddCast(DataType::INT64, DataType::INT32);
  AddCast(DataType::FLOAT32, DataType::FLOAT32);
  AddCast(DataType::INT64, DataType::BFLOAT16);  // a rare pair
  return true;
}();

}  // namespace
}  // namespace phi::bench
