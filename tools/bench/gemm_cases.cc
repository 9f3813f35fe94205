#include <cmath>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

void AddProduct(const char* op, const char* activation, int64_t rows, int64_t depth,
                int64_t columns) {
  constexpr DataType kDtype = DataType::FLOAT16;
  const bool has_bias = op == std::string("fc"), is_activated = *activation != 0;
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SampleIndices(rows * columns)) {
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

[[maybe_unused]] const bool kAdded = [] {
  AddProduct("matmul", "", 4096, 768, 3072);
  for (const char* activation : {"", "gelu", "gelu_tanh"})
    AddProduct("fc", activation, 4096, 768, 3072);
  return true;
}();

}  // namespace
}  // namespace phi::bench
