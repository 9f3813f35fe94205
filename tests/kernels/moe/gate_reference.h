// moe_gate and moe_combine in float64. All tensors are contiguous and on the host.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::test {

struct GateSettings {
  std::vector<OpAttribute> Attributes() const {
    return {top_k, scoring, renormalize, groups, top_groups, scale};
  }

  int top_k;
  std::string scoring = "softmax";
  bool renormalize = true;
  int groups = 1;
  int top_groups = 1;
  float scale = 1;
};

// A row in which float32 cannot tell two unequal candidates apart may have either.
testing::AssertionResult IsGateOf(const DenseTensor& weights, const DenseTensor& ids,
                                  const DenseTensor& logits, const optional<DenseTensor>& bias,
                                  const GateSettings& settings);

testing::AssertionResult IsCombinationOf(const DenseTensor& y, const DenseTensor& x,
                                         const DenseTensor& weights, const DenseTensor& index);

}  // namespace phi::test
