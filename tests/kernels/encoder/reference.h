// All the tensors are on the host.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::test {

testing::AssertionResult IsSoftmax(const DenseTensor& out, const DenseTensor& x, int axis);
testing::AssertionResult IsLookup(const DenseTensor& out, const DenseTensor& ids,
                                  const DenseTensor& table, int64_t padding_id);
testing::AssertionResult IsSegmentMean(const DenseTensor& out, const DenseTensor& x,
                                       const DenseTensor& offsets);
testing::AssertionResult IsTransposition(const DenseTensor& out, const DenseTensor& x,
                                         const std::vector<int>& axes);

// Both operands have two axes or more.
testing::AssertionResult IsProduct(const DenseTensor& out, const DenseTensor& x,
                                   const DenseTensor& y, bool transpose_x = false,
                                   bool transpose_y = false);
testing::AssertionResult IsDenseLayer(const DenseTensor& out, const DenseTensor& input,
                                      const DenseTensor& w, const optional<DenseTensor>& bias,
                                      const std::string& activation);

}  // namespace phi::test
