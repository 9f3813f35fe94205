#pragma once

#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

// Runs on each backend with each float type.
class Fills : public OnEachBackendAndDtype {
 protected:
  DenseTensor Uniform(int64_t count, double min, double max, int seed) const {
    return RunOp(ctx(), "uniform", {}, {IntArray{count}, dtype(), min, max, seed});
  }
  DenseTensor Gaussian(int64_t count, float mean, float std, int seed) const {
    return RunOp(ctx(), "gaussian", {}, {IntArray{count}, mean, std, seed, dtype()});
  }
};

#define PHI_RUN_ON_EACH_FILL(Suite) \
  PHI_RUN_ON_EACH_BACKEND_WITH(Suite, testing::ValuesIn(kFloatDataTypes))

}  // namespace phi::test
