// All the tensors are on the host.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "phi/phi.h"

namespace phi::test {

// Both operands have two axes or more.
testing::AssertionResult IsProduct(const DenseTensor& out, const DenseTensor& x,
                                   const DenseTensor& y, bool transpose_x = false,
                                   bool transpose_y = false);
testing::AssertionResult IsDenseLayer(const DenseTensor& out, const DenseTensor& input,
                                      const DenseTensor& w, const optional<DenseTensor>& bias,
                                      const std::string& activation);

}  // namespace phi::test
