#include "core/c_api/dlpack.h"

#include <algorithm>
#include <array>

#include "phi/common/enforce.h"

namespace phi::c_api {
namespace {

struct TypeCode {
  DataType dtype;
  uint8_t code;
  uint8_t bits;
};

constexpr std::array<TypeCode, 17> kTypeCodes = {{
    {DataType::FLOAT32, kDLFloat, 32},
    {DataType::INT64, kDLInt, 64},
    {DataType::FLOAT16, kDLFloat, 16},
    {DataType::BFLOAT16, kDLBfloat, 16},
    {DataType::INT32, kDLInt, 32},
    {DataType::FLOAT64, kDLFloat, 64},
    {DataType::INT8, kDLInt, 8},
    {DataType::INT16, kDLInt, 16},
    {DataType::UINT8, kDLUInt, 8},
    {DataType::UINT16, kDLUInt, 16},
    {DataType::UINT32, kDLUInt, 32},
    {DataType::UINT64, kDLUInt, 64},
    {DataType::BOOL, PHI_DL_BOOL, 8},
    {DataType::FLOAT8_E4M3FN, PHI_DL_FLOAT8_E4M3FN, 8},
    {DataType::FLOAT8_E5M2, PHI_DL_FLOAT8_E5M2, 8},
    {DataType::COMPLEX64, kDLComplex, 64},
    {DataType::COMPLEX128, kDLComplex, 128},
}};

DenseTensorMeta MetaOf(const DLTensor& tensor) {
  PADDLE_ENFORCE(tensor.shape != nullptr || tensor.ndim <= 0,
                 errors::InvalidArgument("its shape is null"));
  DenseTensorMeta meta(FromDLPack(tensor.dtype), {tensor.shape, tensor.ndim});
  const int64_t smallest = meta.dims.min();
  PADDLE_ENFORCE(smallest >= 0,
                 errors::InvalidArgument("its shape %s has a negative extent", meta.dims));
  // Producers put anything in a stride that is never used, such as that of one reversed row.
  for (int axis = 0; tensor.strides != nullptr && smallest > 0 && axis < tensor.ndim; ++axis) {
    if (meta.dims[axis] > 1) meta.strides[axis] = tensor.strides[axis];
  }
  return meta;
}

}  // namespace

DataType FromDLPack(DLDataType dtype) {
  for (const TypeCode& known : kTypeCodes) {
    if (known.code == dtype.code && known.bits == dtype.bits && dtype.lanes == 1)
      return known.dtype;
  }
  PADDLE_THROW(errors::InvalidArgument("no dtype has DLPack's code %d with %d bits and %d lanes",
                                       dtype.code, dtype.bits, dtype.lanes));
}

DLDataType ToDLPack(DataType dtype) {
  for (const TypeCode& known : kTypeCodes) {
    if (known.dtype == dtype) return {known.code, known.bits, 1};
  }
  PADDLE_THROW(errors::InvalidArgument("DLPack has no dtype %s", dtype));
}

Place FromDLPack(DLDevice device) {
  const int type = device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost) return CPUPlace();
  PADDLE_ENFORCE(
      type == kDLCUDA || type == kDLCUDAManaged,
      errors::InvalidArgument("DLPack's device type %d is neither the CPU nor CUDA", type));
  return GPUPlace(device.device_id);
}

BorrowedTensor::BorrowedTensor(const DLTensor& source)
    : tensor_(std::shared_ptr<Allocation>(std::shared_ptr<void>(), &memory_), MetaOf(source)),
      memory_(source.data ? static_cast<char*>(source.data) + source.byte_offset : nullptr,
              tensor_.span_bytes(), FromDLPack(source.device)) {}

phi_shape ToShape(const DenseTensorMeta& meta) {
  static_assert(PHI_MAX_RANK == DDim::kMaxRank);
  if (!meta.valid()) return {{}, -1, {}};
  phi_shape shape{ToDLPack(meta.dtype), meta.dims.size(), {}};
  std::copy(meta.dims.begin(), meta.dims.end(), shape.extents);
  return shape;
}

}  // namespace phi::c_api
