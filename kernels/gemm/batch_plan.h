// How matmul hands its operands, which may be views and may broadcast, to funcs::Multiply. That
// takes matrices with one contiguous axis, and batches with one stride.
#pragma once

#include <vector>

#include "phi/core/dense_tensor.h"
#include "phi/funcs/matrix_product.h"

namespace phi::gemm {

// An operand as [batch..., rows, columns], after any transposition. A vector is one row on the
// left, and one column on the right.
DenseTensorMeta AsMatrices(const DenseTensorMeta& given, bool transpose, bool is_left);

class BatchPlan {
 public:
  // Both are AsMatrices, and their product has elements.
  BatchPlan(const DenseTensorMeta& x, const DenseTensorMeta& y);

  // Side 0 is x. An operand that is copied goes into scratch, at copy_offset, as the view copy_of.
  bool is_copied(int side) const { return is_copied_[side]; }
  const DenseTensorMeta& copy_of(int side) const { return copies_[side]; }
  size_t copy_offset(int side) const { return side == 0 ? 0 : CopyBytes(0); }
  size_t copy_bytes() const { return CopyBytes(0) + CopyBytes(1); }

  // There is one product for each run of matrices over which both operands advance evenly.
  int64_t runs() const;
  // `x` and `y` are the copies, where there are any.
  funcs::MatrixProduct Run(int64_t number, const void* x, const void* y, void* out) const;

 private:
  struct Axis {
    int64_t extent;
    int64_t strides[2];
    int64_t out_stride = 0;  // in matrices
  };

  size_t CopyBytes(int side) const;
  void Copy(int side, const DenseTensorMeta& view);
  void MergeAxes();

  DDim batch_;
  DenseTensorMeta operands_[2];  // as the products read them
  bool is_copied_[2] = {};
  DenseTensorMeta copies_[2];
  int64_t rows_;            // with the batch axes that merely continue them
  std::vector<Axis> axes_;  // the other batch axes, with the longest first; never empty
};

}  // namespace phi::gemm
