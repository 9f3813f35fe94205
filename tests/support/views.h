// Tensors with gaps between their rows, on either backend.
#pragma once

#include "phi/phi.h"

namespace phi::test {

// In the context's memory; done on return.
void FillBytes(const DeviceContext& ctx, void* destination, char byte, size_t count);

// Every byte is 0xFF, which is NaN in each float type and -1 in each integer type.
DenseTensor NanTensor(const DeviceContext& ctx, DataType dtype, const DDim& dims);

// A view that starts `first` elements into a contiguous block.
DenseTensor ViewInto(const DenseTensor& block, int64_t first, const DDim& dims,
                     const DDim& strides);

// From and to a contiguous host tensor. The view's last axis is contiguous, and its gaps are kept.
void WriteView(const DeviceContext& ctx, const DenseTensor& values, DenseTensor view);
DenseTensor ReadView(const DeviceContext& ctx, const DenseTensor& view);

// A copy amid NaN. It starts `gap` elements past an aligned address, and each axis but the last
// steps over that many more.
DenseTensor SpacedCopy(const DeviceContext& ctx, const DenseTensor& values, int64_t gap);

}  // namespace phi::test
