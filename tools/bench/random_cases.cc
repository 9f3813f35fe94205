#include <algorithm>
#include <cmath>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

// Both ends of the fill have a mean of 0 and this variance, within six standard errors.
auto HasVariance(double variance) {
  return [variance](const HostTensors& /*inputs*/, const HostTensors& outputs) {
    constexpr int64_t kSampled = 1 << 16;
    for (const int64_t first : {int64_t{0}, outputs[0].numel() - kSampled}) {
      double sum = 0;
      double squares = 0;
      for (int64_t i = first; i < first + kSampled; ++i) {
        sum += outputs.At(0, i);
        squares += std::pow(outputs.At(0, i), 2);
      }
      PADDLE_ENFORCE(std::abs(sum) < 6 * std::sqrt(variance * kSampled) &&
                         std::abs(squares / variance - kSampled) < 6 * std::sqrt(2.0 * kSampled),
                     errors::Fatal("the values have the wrong mean or variance"));
    }
  };
}

[[maybe_unused]] const bool kAdded = [] {
  for (const int power : {28, 24, 20, 16}) {
    for (const DataType dtype : kFloatDataTypes) {
      if (dtype == DataType::FLOAT64 && power == 28) continue;
      const IntArray shape = {int64_t{1} << power};
      const std::string variation = Sprintf("%s/2^%d", dtype, power);
      AddCase({"uniform", variation, {}, {shape, dtype, -1.0, 1.0}, HasVariance(1.0 / 3)});
      AddCase({"gaussian", variation, {}, {shape, {"dtype", dtype}}, HasVariance(1)});
    }
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
