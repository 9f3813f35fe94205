#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

void AddLookup(int64_t tokens) {
  constexpr int64_t kRows = 30522, kWidth = 768;
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SampleIndices(tokens * kWidth)) {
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

void AddTranspose(DataType dtype, const DDim& dims, const std::vector<int>& axes) {
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SampleIndices(product(dims))) {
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
    AddTranspose(dtype, {8192, 4096}, {1, 0});
    AddTranspose(dtype, {64, 512, 12, 64}, {0, 2, 1, 3});
  }
  for (const int64_t tokens : {128, 32768}) AddLookup(tokens);
  return true;
}();

}  // namespace
}  // namespace phi::bench
