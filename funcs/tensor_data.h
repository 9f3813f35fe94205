// A tensor argument, as a kernel of either backend reads it.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/common/optional.h"
#include "phi/core/dense_tensor.h"

namespace phi::funcs {

template <typename T>
const T* DataOrNull(const optional<DenseTensor>& tensor) {
  return tensor ? tensor->data<T>() : nullptr;
}

// int32 or int64.
struct Indices {
  static Indices Of(const DenseTensor& tensor) {
    return {tensor.data(), tensor.dtype() == DataType::INT64};
  }

  HOSTDEVICE int64_t operator[](int64_t i) const {
    return are_wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }

  const void* data;
  bool are_wide;
};

}  // namespace phi::funcs
