// Choosing a device and a dtype, and moving values to the device and back.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace example {

// "cpu", "gpu", or "" for a GPU if there is one.
std::unique_ptr<phi::DeviceContext> OpenDevice(const std::string& name);
// Null for the CPU.
inline const phi::GPUContext* AsGpu(const phi::DeviceContext& ctx) {
  return dynamic_cast<const phi::GPUContext*>(&ctx);
}
inline std::string DeviceName(const phi::DeviceContext& ctx) {
  return AsGpu(ctx) != nullptr ? AsGpu(ctx)->properties().name : "CPU";
}

phi::DataType DtypeNamed(const std::string& name);

inline phi::DenseTensor Allocate(const phi::DeviceContext& ctx, const phi::DDim& dims,
                                 phi::DataType dtype) {
  phi::DenseTensor tensor;
  ctx.Alloc(&tensor.Resize(dims), dtype);
  return tensor;
}

template <typename T>
void Upload(const phi::DeviceContext& ctx, std::vector<T> values, const phi::DDim& dims,
            phi::DenseTensor* to) {
  const phi::DenseTensorMeta meta(phi::kDataTypeOf<T>, dims);
  phi::Copy(ctx, phi::DenseTensor::Borrow(values.data(), phi::CPUPlace(), meta), ctx.GetPlace(),
            /*blocking=*/true, to);
}

// A new tensor on the same device.
phi::DenseTensor Cast(const phi::DeviceContext& ctx, const phi::DenseTensor& tensor,
                      phi::DataType dtype);
// It waits for the device.
std::vector<float> DownloadAsFloats(const phi::DeviceContext& ctx, const phi::DenseTensor& tensor);

// The mean time of so many calls in a row.
double MicrosecondsEach(const phi::DeviceContext& ctx, int calls,
                        const std::function<void()>& call);
// The median of 7 such means, after a warm-up.
double MedianMicroseconds(const phi::DeviceContext& ctx, int calls,
                          const std::function<void()>& call);

}  // namespace example
