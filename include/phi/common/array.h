#pragma once

#include <cstddef>

#include "phi/common/macros.h"

namespace phi {

// A fixed array that device code can index. A functor with several outputs returns one.
template <typename T, size_t N>
struct Array {
  T values[N];

  HOSTDEVICE T& operator[](size_t i) { return values[i]; }
  HOSTDEVICE const T& operator[](size_t i) const { return values[i]; }
  HOSTDEVICE static constexpr size_t size() { return N; }
};

}  // namespace phi
