// Filling a tensor with one value. These are compiled into the library, so they need no nvcc.
#pragma once

#include "phi/core/device_context.h"
#include "phi/core/scalar.h"

namespace phi::funcs {

// The tensor is contiguous, and has its shape and dtype. It is allocated if need be.
PHI_API void set_constant(const DeviceContext& ctx, DenseTensor* tensor, const Scalar& value);

template <typename Context, typename T>
struct SetConstant {
  void operator()(const Context& ctx, DenseTensor* tensor, T value) const {
    ctx.template Alloc<T>(tensor);
    set_constant(ctx, tensor, value);
  }
};

}  // namespace phi::funcs
