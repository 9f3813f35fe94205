#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "phi/core/dense_tensor.h"

namespace phi {

// A list of integers on the host, such as a shape or a set of axes.
class PHI_API IntArray {
 public:
  IntArray() = default;
  IntArray(std::initializer_list<int64_t> values) : values_(values) {}
  IntArray(std::vector<int64_t> values) : values_(std::move(values)) {}
  IntArray(const std::vector<int>& values) : values_(values.begin(), values.end()) {}
  // A template, so that a brace list never has to choose between this and the others.
  template <typename Dims, typename = std::enable_if_t<std::is_same_v<Dims, DDim>>>
  IntArray(const Dims& dims) : values_(dims.begin(), dims.end()) {}
  IntArray(const int64_t* values, int64_t count) : values_(values, values + count) {}
  IntArray(const int* values, int64_t count) : values_(values, values + count) {}
  // From the elements of contiguous int32 or int64 host tensors.
  IntArray(const DenseTensor& tensor) { Append(tensor); }
  IntArray(const std::vector<DenseTensor>& tensors) {
    for (const DenseTensor& tensor : tensors) Append(tensor);
  }

  const std::vector<int64_t>& GetData() const { return values_; }
  size_t size() const { return values_.size(); }
  int64_t operator[](size_t i) const { return values_[i]; }
  bool FromTensor() const { return from_tensor_; }

 private:
  void Append(const DenseTensor& tensor);

  std::vector<int64_t> values_;
  bool from_tensor_ = false;
};

}  // namespace phi
