#include <cmath>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

void AddSoftmax(DataType dtype, const DDim& dims, int axis) {
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    const int64_t step = axis == 0 ? dims[1] : 1, count = product(dims);
    for (const int64_t start : {int64_t{0}, count - 1 - (dims[axis] - 1) * step}) {
      double total = 0;
      for (int64_t i = 0; i < dims[axis]; ++i) total += std::exp(inputs.At(0, start + i * step));
      for (const int64_t i : SpotsIn(dims[axis])) {
        const int64_t at = start + i * step;
        CheckClose(outputs.At(0, at), std::exp(inputs.At(0, at)) / total, dtype);
      }
    }
  };
  AddCase({"softmax",
           Sprintf("%s/%s/axis-%d", dtype, ShapeName(dims), axis),
           {{{dtype, dims}}},
           {axis},
           check});
}

void AddLookup(int64_t tokens) {
  constexpr int64_t kRows = 30522, kWidth = 768;
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SpotsIn(tokens * kWidth)) {
      const auto id = static_cast<int64_t>(inputs.At(0, i / kWidth));
      CheckClose(outputs.At(0, i), inputs.At(1, id * kWidth + i % kWidth), DataType::FLOAT16);
    }
  };
  AddCase({"embedding",
           Sprintf("float16/%d-tokens", tokens),
           {{{DataType::INT64, {tokens}, kRows}}, {{DataType::FLOAT16, {kRows, kWidth}}}},
           {},
           check,
           1,
           2 * tokens * kWidth * sizeof(float16)});
}

void AddPooling(int64_t segments, int length) {
  constexpr int64_t kWidth = 768;
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SpotsIn(segments * kWidth)) {
      double total = 0;
      for (int row = 0; row < length; ++row)
        total += inputs.At(0, (i / kWidth * length + row) * kWidth + i % kWidth);
      CheckClose(outputs.At(0, i), total / length, DataType::FLOAT16, 1e-3);
    }
  };
  AddCase({"segment_mean",
           Sprintf("float16/%s", ShapeName({segments, length, kWidth})),
           {{{DataType::FLOAT16, {segments * length, kWidth}}},
            {{DataType::INT32, {segments + 1}, 0, 0, length}}},
           {},
           check});
}

void AddProduct(const char* op, const char* activation, int64_t rows, int64_t depth,
                int64_t columns) {
  constexpr DataType kDtype = DataType::FLOAT16;
  const bool has_bias = op == std::string("fc"), is_activated = *activation != 0;
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SpotsIn(rows * columns)) {
      double sum = has_bias ? inputs.At(2, i % columns) : 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += inputs.At(0, i / columns * depth + k) * inputs.At(1, k * columns + i % columns);
      if (is_activated) sum *= (1 + std::erf(sum / std::sqrt(2))) / 2;
      CheckClose(outputs.At(0, i), sum, kDtype, std::sqrt(depth));
    }
  };
  OpCase added{op,
               Sprintf("float16/%s%s%s", ShapeName({rows, depth, columns}), is_activated ? "/" : "",
                       activation),
               {{{kDtype, {rows, depth}}}, {{kDtype, {depth, columns}}}},
               {},
               check};
  if (has_bias) {
    added.inputs.push_back({{kDtype, {columns}}});
    added.attributes = {{"activation_type", activation}};
  }
  AddCase(added);
}

void AddTranspose(DataType dtype, const DDim& dims, const std::vector<int>& axes) {
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SpotsIn(product(dims))) {
      int64_t source = 0;
      for (int axis = 0; axis < dims.size(); ++axis)
        source += i / outputs[0].strides()[axis] % dims[axes[axis]] * stride(dims)[axes[axis]];
      CheckClose(outputs.At(0, i), inputs.At(0, source), dtype);
    }
  };
  AddCase({"transpose",
           Sprintf("%s/%s/axes-%s", dtype, ShapeName(dims), ShapeName(make_ddim(axes))),
           {{{dtype, dims}}},
           {axes},
           check});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const DataType dtype : {DataType::FLOAT32, DataType::BFLOAT16}) {
    for (const DDim& dims :
         {DDim{32, 4096}, DDim{1 << 19, 128}, DDim{1 << 17, 512}, DDim{65536, 1001},
          DDim{16384, 4096}, DDim{2048, 32000}, DDim{1024, 50257}, DDim{512, 128256}}) {
      AddSoftmax(dtype, dims, 1);
    }
    AddSoftmax(dtype, {512, 1 << 17}, 0);
    AddTranspose(dtype, {8192, 4096}, {1, 0});
    AddTranspose(dtype, {64, 512, 12, 64}, {0, 2, 1, 3});
  }
  AddProduct("matmul", "", 4096, 768, 3072);
  for (const char* activation : {"", "gelu", "gelu_tanh"})
    AddProduct("fc", activation, 4096, 768, 3072);
  for (const int64_t tokens : {128, 32768}) AddLookup(tokens);
  for (const auto& [segments, length] : {std::pair{1, 128}, {32, 512}, {256, 512}, {16384, 8}})
    AddPooling(segments, length);
  return true;
}();

}  // namespace
}  // namespace phi::bench
