// What the shape functions of matmul and fc share with their kernels.
#pragma once

#include <string>

#include "phi/core/ddim.h"
#include "phi/funcs/matrix_product.h"

namespace phi::gemm {

// An operand of matmul, as a batch of matrices.
struct Matrices {
  // A vector is one row on the left, and one column on the right.
  Matrices(const DDim& dims, bool transpose, bool is_left)
      : batch(slice_ddim(dims, 0, dims.size() < 2 ? 0 : dims.size() - 2)),
        is_transposed(transpose && dims.size() > 1) {
    const int last = dims.size() - 1;
    const bool sums_along_last = last == 0 || is_left != is_transposed;
    depth = dims[sums_along_last ? last : last - 1];
    if (last > 0) kept = dims[sums_along_last ? last - 1 : last];
  }

  DDim batch;
  bool is_transposed;
  int64_t depth;
  int64_t kept = 1;  // the output's rows, or its columns
};

// With padding_weights, w has this many more rows and columns, which are ignored.
inline constexpr int kWeightPadding = 4;

// Throws for an unknown name.
funcs::Activation ActivationNamed(const std::string& name);

}  // namespace phi::gemm
