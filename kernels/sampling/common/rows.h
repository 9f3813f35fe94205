#pragma once

#include <cstdint>

#include "phi/common/macros.h"

namespace phi::sampling {

template <typename T>
struct Rows {
  const T* data;
  int64_t count;
  int64_t stride;
  int vocabulary;

  HOSTDEVICE const T* operator[](int64_t row) const { return data + row * stride; }
};

}  // namespace phi::sampling
