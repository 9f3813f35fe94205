// Between DLPack's descriptions and the library's. Each throws what the other side cannot express.
#pragma once

#include "phi/c_api.h"
#include "phi/core/dense_tensor.h"

namespace phi::c_api {

DataType FromDLPack(DLDataType dtype);
DLDataType ToDLPack(DataType dtype);
Place FromDLPack(DLDevice device);
// It borrows the memory.
DenseTensor FromDLPack(const DLTensor& tensor);
phi_shape ToShape(const DenseTensorMeta& meta);

}  // namespace phi::c_api
