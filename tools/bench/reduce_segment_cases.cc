#include <algorithm>
#include <numeric>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

void AddPooling(int64_t segments, int length) {
  constexpr int64_t kWidth = 768;
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SampleIndices(segments * kWidth)) {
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

void AddRunningSums(int64_t count) {
  AddCase({"cumsum",
           Sprintf("%d", count),
           {{{DataType::INT64, {count}, 256}}},
           {},
           [=](const HostTensors& inputs, const HostTensors& outputs) {
             std::vector<int64_t> sums(count);
             std::partial_sum(inputs[0].data<int64_t>(), inputs[0].data<int64_t>() + count,
                              sums.begin());
             PADDLE_ENFORCE(std::equal(sums.begin(), sums.end(), outputs[0].data<int64_t>()),
                            errors::Fatal("a running sum is wrong"));
           }});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const auto& [segments, length] : {std::pair{1, 128}, {32, 512}, {256, 512}, {16384, 8}})
    AddPooling(segments, length);
  for (const int64_t count : {256, 4096, 16384, 65536, 1 << 18, 1 << 20, 1 << 22})
    AddRunningSums(count);
  return true;
}();

}  // namespace
}  // namespace phi::bench
