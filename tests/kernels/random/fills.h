#pragma once

#include <tuple>

#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

// Runs on each backend with each float type.
class Fills : public OnDevice, public testing::WithParamInterface<std::tuple<Backend, DataType>> {
 protected:
  Backend backend() const override { return std::get<0>(GetParam()); }
  static DataType dtype() { return std::get<1>(GetParam()); }

  DenseTensor Uniform(int64_t count, double min, double max, int seed) const {
    return RunOp(ctx(), "uniform", {}, {IntArray{count}, dtype(), min, max, seed});
  }
  DenseTensor Gaussian(int64_t count, float mean, float std, int seed) const {
    return RunOp(ctx(), "gaussian", {}, {IntArray{count}, mean, std, seed, dtype()});
  }
};

#define PHI_RUN_ON_EACH_FILL(Suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                      \
                           testing::Combine(testing::Values(Backend::CPU, Backend::GPU), \
                                            testing::ValuesIn(kFloatDataTypes)),         \
                           [](const auto& info) {                                        \
                             return Sprintf("%s_%s", std::get<0>(info.param),            \
                                            std::get<1>(info.param));                    \
                           })

}  // namespace phi::test
