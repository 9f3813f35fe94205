// A bool mask becomes a bias in scratch, with rows of whole vectors, which TMA can read.
#pragma once

#include <array>

#include "kernels/attention/attention.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"

namespace phi::attention {

// ForRange calls it for each vector of the bias.
template <typename T>
class BoolMask {
 public:
  // An axis that is broadcast stays so. `extents` are the mask's, up to its keys.
  BoolMask(const Bias<T>& mask, const std::array<int64_t, 4>& extents)
      : mask_(mask),
        sequences_(mask.sequence_stride == 0 ? 1 : extents[0]),
        heads_(mask.head_stride == 0 ? 1 : extents[1]),
        queries_(mask.query_stride == 0 ? 1 : extents[2]),
        keys_(mask.key_stride == 0 ? 1 : extents[3]),
        row_vectors_(numeric::DivUp(keys_, kWidth)) {}

  size_t vectors() const {
    return sequences_ * heads_.divisor * queries_.divisor * row_vectors_.divisor;
  }

  // The bias that it will write.
  Bias<T> PlaceAt(void* scratch) {
    bias_ = static_cast<T*>(scratch);
    const auto row = static_cast<int64_t>(row_vectors_.divisor * kWidth);
    const auto head = static_cast<int64_t>(row * queries_.divisor);
    return {bias_, sequences_ == 1 ? 0 : head * static_cast<int64_t>(heads_.divisor),
            heads_.divisor == 1 ? 0 : head, queries_.divisor == 1 ? 0 : row, mask_.key_stride};
  }

  HOSTDEVICE void operator()(size_t i) const {
    const auto row_and_vector = row_vectors_.Divmod(i);
    const auto head_and_query = queries_.Divmod(row_and_vector[0]);
    const auto sequence_and_head = heads_.Divmod(head_and_query[0]);
    const auto first = static_cast<int64_t>(row_and_vector[1] * kWidth);
    const auto* shown =
        static_cast<const uint8_t*>(mask_.data) + first +
        mask_.Row(static_cast<int>(sequence_and_head[0]), static_cast<int>(sequence_and_head[1]),
                  static_cast<int>(head_and_query[1]));
    const T hidden = static_cast<T>(numeric::kLowest<float>);
    kps::WriteData(bias_ + i * kWidth, kps::PackedVector<T, kWidth>::Of([&](int key) {
                     return key < keys_ - first && shown[key] != 0 ? T{} : hidden;
                   }));
  }

 private:
  static constexpr int kWidth = kps::kVectorWidth<T>;

  Bias<T> mask_;  // its elements are bools
  T* bias_ = nullptr;
  int64_t sequences_;
  kps::Divider<uint64_t> heads_;
  kps::Divider<uint64_t> queries_;
  int64_t keys_;
  kps::Divider<uint64_t> row_vectors_;
};

}  // namespace phi::attention
