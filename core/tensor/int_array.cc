#include "phi/core/int_array.h"

#include "phi/common/enforce.h"

namespace phi {

void IntArray::Append(const DenseTensor& tensor) {
  const bool is_int32 = tensor.dtype() == DataType::INT32;
  PADDLE_ENFORCE(
      (is_int32 || tensor.dtype() == DataType::INT64) && is_host_place(tensor.place()) &&
          tensor.meta().is_contiguous(),
      errors::InvalidArgument("an IntArray needs contiguous int32 or int64 host tensors, "
                              "but this one is %s with strides %s on %s",
                              tensor.dtype(), tensor.strides(), tensor.place()));
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    values_.push_back(is_int32 ? tensor.data<int32_t>()[i] : tensor.data<int64_t>()[i]);
  }
  from_tensor_ = true;
}

}  // namespace phi
