#pragma once

#include "phi/core/int_array.h"
#include "phi/core/meta_tensor.h"
#include "phi/core/scalar.h"
#include "phi/funcs/fill.h"

namespace phi {

PHI_API void FullInferMeta(const IntArray& shape, const Scalar& val, DataType dtype,
                           MetaTensor* out);

// A constant tensor. `dtype` picks T at dispatch; the kernel itself ignores it.
template <typename T, typename Context>
PHI_API void FullKernel(const Context& ctx, const IntArray& shape, const Scalar& val,
                        DataType dtype, DenseTensor* out);

template <typename T, typename Context>
void Full(const Context& ctx, const IntArray& shape, const Scalar& val, DenseTensor* out) {
  if constexpr (kDataTypeOf<T> == DataType::COMPLEX64 || kDataTypeOf<T> == DataType::COMPLEX128) {
    ctx.template Alloc<T>(&out->Resize(make_ddim(shape.GetData())));
    funcs::set_constant(ctx, out, val);
  } else {
    FullKernel<T>(ctx, shape, val, kDataTypeOf<T>, out);
  }
}

template <typename T, typename Context>
DenseTensor Full(const Context& ctx, const IntArray& shape, const Scalar& val) {
  DenseTensor out;
  Full<T>(ctx, shape, val, &out);
  return out;
}

}  // namespace phi
