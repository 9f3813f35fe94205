#pragma once

#include <cstdint>

#include "phi/core/dense_tensor.h"

namespace phi::sampling {

template <typename T>
struct Rows {
  static Rows Of(const DenseTensor& x) {
    return {x.data<T>(), x.dims()[0], x.strides()[0], static_cast<int>(x.dims()[1])};
  }

  const T* data;
  int64_t count;
  int64_t stride;
  int vocabulary;

  HOSTDEVICE const T* operator[](int64_t row) const { return data + row * stride; }
};

}  // namespace phi::sampling
