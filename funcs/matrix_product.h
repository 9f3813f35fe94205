// Matrix products, on Eigen and on cuBLASLt. These are compiled into the library, so they need
// neither.
//
// Internal names: kMostMatrixExtent.
#pragma once

#include <cstddef>
#include <cstdint>

#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/funcs/activation.h"

namespace phi::funcs {

// Row-major matrices, which are stored transposed if it says so.
struct MatrixOperand {
  const void* data;
  bool is_transposed = false;
  int64_t batch_stride = 0;  // in elements
  int64_t row_padding = 0;   // unused elements after each stored row
};

// out = activation(alpha * x . y + beta * out + bias), summed in float32 or wider. On the GPU,
// no extent but `batch` may pass kMostMatrixExtent.
struct MatrixProduct {
  DataType dtype;  // a float type
  int64_t rows;
  int64_t columns;
  int64_t depth;
  MatrixOperand x;             // [rows, depth]
  MatrixOperand y;             // [depth, columns]
  void* out;                   // [batch, rows, columns]
  const void* bias = nullptr;  // [columns]
  Activation activation = Activation::kNone;
  int64_t batch = 1;
  float alpha = 1;
  float beta = 0;           // at 0, `out` is not read
  int64_t out_padding = 0;  // elements that are left alone after each matrix of `out`
};

inline constexpr int64_t kMostMatrixExtent = INT32_MAX;

PHI_API void Multiply(const CPUContext& ctx, const MatrixProduct& product);
PHI_API void Multiply(const GPUContext& ctx, const MatrixProduct& product);

// The most that Multiply asks of AllocScratch: what NVIDIA advises for Hopper, and room to align
// it.
inline size_t MultiplyScratchBytes(const DeviceContext& ctx) {
  return is_cpu_place(ctx.GetPlace()) ? 0 : (size_t{32} << 20) + 256;
}

}  // namespace phi::funcs
