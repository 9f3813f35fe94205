// 16-bit rows that do not start at whole vectors suit neither TMA nor cp.async. The GPU first
// copies them to scratch, where they do.
#pragma once

#include <algorithm>

#include "kernels/linear/problem.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"

namespace phi::linear {

// ForRange calls it for each vector of the copies.
template <typename T>
class PaddedRows {
 public:
  // Its size needs only the shapes and strides.
  explicit PaddedRows(const Problem<T>& p)
      : x_(p.x),
        weight_(p.weight),
        x_stride_(p.x_stride),
        weight_stride_(p.weight_stride),
        depth_(p.depth),
        row_vectors_(std::max(numeric::DivUp(p.depth, kWidth), 1)) {
    const int64_t weight_rows = p.weight_rows();
    if (p.depth == 0 || (p.tokens <= kFewTokens && weight_rows >= kManyRows)) return;
    if ((x_stride_ | weight_stride_) % kWidth != 0) x_rows_ = p.tokens;
    if (weight_stride_ % kWidth != 0) weight_rows_ = weight_rows;
  }

  size_t vectors() const { return (x_rows_ + weight_rows_) * row_vectors_.divisor; }
  size_t bytes() const { return vectors() * kps::kVectorBytes; }

  // Makes `p` read the copies that it will write.
  void PlaceAt(void* scratch, Problem<T>* p) {
    copies_ = static_cast<T*>(scratch);
    const auto stride = static_cast<int64_t>(row_vectors_.divisor * kWidth);
    if (x_rows_ > 0) {
      p->x = copies_;
      p->x_stride = stride;
    }
    if (weight_rows_ > 0) {
      p->weight = copies_ + x_rows_ * stride;
      p->weight_stride = stride;
      p->depth = static_cast<int>(stride);  // both copies end in zeros
    }
  }

  HOSTDEVICE void operator()(size_t i) const {
    const auto row_and_vector = row_vectors_.Divmod(i);
    const auto row = static_cast<int64_t>(row_and_vector[0]);
    const int column = static_cast<int>(row_and_vector[1]) * kWidth;
    const T* from =
        (row < x_rows_ ? x_ + row * x_stride_ : weight_ + (row - x_rows_) * weight_stride_) +
        column;
    using Vector = kps::PackedVector<T, kWidth>;
    kps::WriteData(copies_ + i * kWidth,
                   column + kWidth <= depth_
                       ? kps::ReadData<kWidth, kps::Align::kElement>(from)
                       : Vector::Of([&](int j) { return column + j < depth_ ? from[j] : T{}; }));
  }

 private:
  static constexpr int kWidth = kps::kVectorWidth<T>;
  // Such a product is bound by reading its weights once, and has the blocks to do that from any
  // alignment.
  static constexpr int kFewTokens = 16;
  static constexpr int kManyRows = 2560;

  const T* x_;
  const T* weight_;
  int64_t x_stride_;
  int64_t weight_stride_;
  int depth_;
  kps::Divider<uint64_t> row_vectors_;
  int64_t x_rows_ = 0;  // to copy
  int64_t weight_rows_ = 0;
  T* copies_ = nullptr;
};

}  // namespace phi::linear
