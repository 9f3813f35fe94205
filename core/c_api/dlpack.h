// Between DLPack's descriptions and the library's. Each throws what the other side cannot express.
#pragma once

#include "phi/c_api.h"
#include "phi/core/dense_tensor.h"

namespace phi::c_api {

DataType FromDLPack(DLDataType dtype);
DLDataType ToDLPack(DataType dtype);
Place FromDLPack(DLDevice device);
phi_shape ToShape(const DenseTensorMeta& meta);

// A DenseTensor over a DLTensor's memory, for the length of a call. Unlike DenseTensor::Borrow, it
// allocates nothing.
class BorrowedTensor {
 public:
  explicit BorrowedTensor(const DLTensor& source);
  DenseTensor* get() { return &tensor_; }

 private:
  DenseTensor tensor_;
  Allocation memory_;  // second, since the tensor works out its size
};

}  // namespace phi::c_api
