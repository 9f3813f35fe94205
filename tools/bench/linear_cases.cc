// linear at the shapes of Llama's 1B and 8B models, and of some less regular ones.
#include <cmath>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

struct Layer {
  int64_t rows;  // of the weight
  int64_t depth;
  std::string epilogue{};  // "swiglu", "bias,gelu", "residual" or none
};

void Add(int64_t tokens, const Layer& layer) {
  constexpr DataType kDtype = DataType::BFLOAT16;
  const bool is_gated = layer.epilogue == "swiglu", has_gelu = layer.epilogue == "bias,gelu";
  const bool has_residual = layer.epilogue == "residual";
  const int64_t depth = layer.depth, outputs = is_gated ? layer.rows / 2 : layer.rows;
  const auto check = [=](const HostTensors& in, const HostTensors& out) {
    for (const int64_t i : SampleIndices(tokens * outputs)) {
      const auto sum_of = [&](int64_t row) {
        double sum = has_gelu ? in.At(2, row) : 0;
        for (int64_t k = 0; k < depth; ++k)
          sum += in.At(0, i / outputs * depth + k) * in.At(1, row * depth + k);
        return sum;
      };
      double value = sum_of(i % outputs);
      if (is_gated) value *= sum_of(outputs + i % outputs) / (1 + std::exp(-value));
      if (has_gelu) value *= (1 + std::erf(value / std::sqrt(2))) / 2;
      CheckClose(out.At(0, i), value + (has_residual ? in.At(2, i) : 0), kDtype, 0.1);
    }
  };
  Noise weight{kDtype, {layer.rows, depth}};
  weight.spread = 0.02F;
  OpCase added{"linear",
               Sprintf("%s%s%s/%d", ShapeName({layer.rows, depth}),
                       layer.epilogue.empty() ? "" : ",", layer.epilogue, tokens),
               {{{kDtype, {tokens, depth}}}, {weight}, {}, {}},
               {{"activation", is_gated ? "swiglu" : (has_gelu ? "gelu" : "")}},
               check};
  if (has_gelu) added.inputs[2] = {{kDtype, {outputs}}};
  if (has_residual) added.inputs[3] = {{kDtype, {tokens, outputs}}};
  AddCase(added);
}

[[maybe_unused]] const bool kAdded = [] {
  for (const Layer& layer : {Layer{6144, 4096},
                             {4096, 4096, "residual"},
                             {16384, 2048, "swiglu"},
                             {2048, 8192, "residual"},
                             {3072, 768, "bias,gelu"},
                             {3584, 18944},
                             {960, 576},
                             {49155, 1024}}) {
    for (const int64_t tokens : {1, 13, 50, 200, 1000, 4096}) Add(tokens, layer);
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
