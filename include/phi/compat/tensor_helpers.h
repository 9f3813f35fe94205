// Shapes, new tensors and shape functions, as Paddle's kernels ask for them.
#pragma once

#include "phi/kernels/full_kernel.h"

namespace phi {

inline DDim flatten_to_1d(const DDim& dims) { return {product(dims)}; }

// The products of the axes before `split`, and of the rest.
inline DDim flatten_to_2d(const DDim& dims, int split) {
  return {product(slice_ddim(dims, 0, split)), product(slice_ddim(dims, split, dims.size()))};
}

inline DDim flatten_to_3d(const DDim& dims, int first_split, int second_split) {
  return {product(slice_ddim(dims, 0, first_split)),
          product(slice_ddim(dims, first_split, second_split)),
          product(slice_ddim(dims, second_split, dims.size()))};
}

// The product of each axis and those after it.
inline DDim stride_numel(const DDim& dims) {
  DDim products = dims;
  for (int axis = 0; axis < dims.size(); ++axis)
    products[axis] = product(slice_ddim(dims, axis, dims.size()));
  return products;
}

inline bool contain_unknown_dim(const DDim& dims) { return dims.min() < 0; }

template <typename T, typename Context>
DenseTensor Empty(const Context& ctx, const IntArray& shape) {
  DenseTensor tensor;
  ctx.template Alloc<T>(&tensor.Resize(make_ddim(shape.GetData())));
  return tensor;
}

template <typename T, typename Context>
DenseTensor EmptyLike(const Context& ctx, const DenseTensor& x) {
  return Empty<T>(ctx, x.dims());
}

template <typename T, typename Context>
DenseTensor FullLike(const Context& ctx, const DenseTensor& x, const Scalar& value) {
  return Full<T>(ctx, x.dims(), value);
}

struct MetaConfig {
  bool is_runtime = true;
};

inline void UnchangedInferMeta(const MetaTensor& x, MetaTensor* out) { out->share_meta(x); }

}  // namespace phi
