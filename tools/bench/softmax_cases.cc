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
      for (const int64_t i : SampleIndices(dims[axis])) {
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

[[maybe_unused]] const bool kAdded = [] {
  for (const DataType dtype : {DataType::FLOAT32, DataType::BFLOAT16}) {
    for (const DDim& dims :
         {DDim{32, 4096}, DDim{1 << 19, 128}, DDim{1 << 17, 512}, DDim{65536, 1001},
          DDim{16384, 4096}, DDim{2048, 32000}, DDim{1024, 50257}, DDim{512, 128256}}) {
      AddSoftmax(dtype, dims, 1);
    }
    AddSoftmax(dtype, {512, 1 << 17}, 0);
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
