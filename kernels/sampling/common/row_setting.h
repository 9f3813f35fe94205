#pragma once

#include <cstdint>

#include "phi/common/optional.h"
#include "phi/core/dense_tensor.h"

namespace phi::sampling {

// A setting for each row, which is stored as Value or as Narrow. A number on the host travels with
// the launch, so a graph keeps it and no memory is needed.
template <typename Value, typename Narrow>
class RowSetting {
 public:
  RowSetting(const DenseTensor* tensor, Value if_absent) : number_(if_absent) {
    if (tensor == nullptr) return;
    is_given_ = true;
    data_ = tensor->data();
    is_narrow_ = tensor->dtype() != kDataTypeOf<Value>;
    is_per_row_ = tensor->dims().size() > 0;
    if (is_per_row_ || !is_host_place(tensor->place())) return;
    number_ = (*this)[0];
    data_ = nullptr;
  }
  RowSetting(const optional<DenseTensor>& tensor, Value if_absent)
      : RowSetting(tensor.get_ptr(), if_absent) {}

  HOSTDEVICE bool is_given() const { return is_given_; }

  HOSTDEVICE Value operator[](int64_t row) const {
    const int64_t i = is_per_row_ ? row : 0;
    Value value = number_;
    if constexpr (std::is_same_v<Value, Narrow>) {
      return data_ != nullptr ? static_cast<const Value*>(data_)[i] : value;
    } else {
      // With no branch, the loads of several settings are in flight together.
      Narrow narrow{};
      if (data_ != nullptr && !is_narrow_) value = static_cast<const Value*>(data_)[i];
      if (data_ != nullptr && is_narrow_) narrow = static_cast<const Narrow*>(data_)[i];
      return data_ != nullptr && is_narrow_ ? static_cast<Value>(narrow) : value;
    }
  }

 private:
  const void* data_ = nullptr;
  Value number_;
  bool is_given_ = false;
  bool is_narrow_ = false;
  bool is_per_row_ = false;
};

using RealSetting = RowSetting<float, float>;
using IntegerSetting = RowSetting<int64_t, int32_t>;

}  // namespace phi::sampling
