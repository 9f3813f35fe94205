#pragma once

#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::test {

template <typename T>
DenseTensor HostTensor(const DDim& dims, const std::vector<T>& values) {
  DenseTensor tensor(&DefaultHostAllocator(), {CppTypeToDataType<T>::Type(), dims});
  PADDLE_ENFORCE_EQ(tensor.numel(), values.size(), "the values do not fill shape %s", dims);
  std::copy(values.begin(), values.end(), tensor.data<T>());
  return tensor;
}

// `values`, rounded to `dtype`.
DenseTensor HostTensor(DataType dtype, const DDim& dims, const std::vector<double>& values);

// Seeded values between `low` and `high`, rounded to `dtype`.
DenseTensor RandomTensor(DataType dtype, const DDim& dims, uint32_t seed, double low = -4,
                         double high = 4);

DenseTensor ToDevice(const DeviceContext& ctx, const DenseTensor& tensor);
DenseTensor ToHost(const DeviceContext& ctx, const DenseTensor& tensor);
// Between any two of host and device memory; done on return.
void CopyBytes(const DeviceContext& ctx, void* destination, const void* source, size_t bytes);

// These two take contiguous host tensors.
std::vector<double> AsDoubles(const DenseTensor& tensor);
std::string BytesOf(const DenseTensor& tensor);

template <typename T>
std::vector<T> Download(const DeviceContext& ctx, const DenseTensor& tensor) {
  const DenseTensor host = ToHost(ctx, tensor);
  return {host.data<T>(), host.data<T>() + host.numel()};
}

// Calls an op that has one output on host tensors, and brings the result back.
DenseTensor RunOp(const DeviceContext& ctx, const char* op, const std::vector<DenseTensor>& inputs,
                  ArrayView<OpAttribute> attributes = {});

// A tensor that borrows the middle of a poisoned block, so that stray and missing writes show.
class GuardedTensor {
 public:
  // The tensor starts `shift` elements past a well-aligned address.
  GuardedTensor(const DeviceContext& ctx, const DenseTensorMeta& meta, int shift = 0);

  DenseTensor& tensor() { return tensor_; }
  bool GuardsAreIntact() const;
  bool IsUntouched() const;

 private:
  std::string BlockBytes() const { return BytesOf(ToHost(*ctx_, block_)); }

  const DeviceContext* ctx_;
  DenseTensor block_;
  DenseTensor tensor_;
  size_t begin_;
  size_t end_;
};

}  // namespace phi::test
