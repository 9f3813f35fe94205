#include "tests/support/views.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "tests/support/tensors.h"

namespace phi::test {
namespace {

std::string SpanOf(const DeviceContext& ctx, const DenseTensor& view) {
  std::string bytes(view.span_bytes(), 0);
  CopyBytes(ctx, bytes.data(), view.data(), bytes.size());
  return bytes;
}

// Gives each row's offset in the view, its offset in a contiguous tensor, and its length, in bytes.
template <typename Visit>
void ForEachRow(const DenseTensor& view, Visit visit) {
  const int last = view.dims().size() - 1;
  const int64_t width = view.dims()[last];
  const size_t element = SizeOf(view.dtype());
  for (int64_t row = 0; row * width < view.numel(); ++row) {
    int64_t offset = 0, rest = row;
    for (int axis = last - 1; axis >= 0; rest /= view.dims()[axis--])
      offset += rest % view.dims()[axis] * view.strides()[axis];
    visit(offset * element, row * width * element, width * element);
  }
}

}  // namespace

void FillBytes(const DeviceContext& ctx, void* destination, char byte, size_t count) {
  // Doubling on the device is far quicker than sending it all from the host.
  const std::string start(std::min<size_t>(count, 1 << 16), byte);
  CopyBytes(ctx, destination, start.data(), start.size());
  for (size_t done = start.size(); done < count; done *= 2)
    CopyBytes(ctx, static_cast<char*>(destination) + done, destination,
              std::min(done, count - done));
}

DenseTensor NanTensor(const DeviceContext& ctx, DataType dtype, const DDim& dims) {
  DenseTensor tensor(DenseTensorMeta(dtype, dims));
  void* data = ctx.Alloc(&tensor, dtype);
  FillBytes(ctx, data, '\xff', tensor.span_bytes());
  return tensor;
}

DenseTensor ViewInto(const DenseTensor& block, int64_t first, const DDim& dims,
                     const DDim& strides) {
  DenseTensorMeta meta(block.dtype(), dims, strides);
  const auto span = static_cast<int64_t>(meta.SpanBytes() / SizeOf(meta.dtype));
  DenseTensor view = Reshaped(block, {-1}).Slice(first, first + span);
  meta.offset = view.offset();
  view.set_meta(meta);
  return view;
}

void WriteView(const DeviceContext& ctx, const DenseTensor& values, DenseTensor view) {
  std::string bytes = SpanOf(ctx, view);
  ForEachRow(view, [&](size_t strided, size_t packed, size_t length) {
    std::memcpy(&bytes[strided], static_cast<const char*>(values.data()) + packed, length);
  });
  CopyBytes(ctx, view.data(), bytes.data(), bytes.size());
}

DenseTensor ReadView(const DeviceContext& ctx, const DenseTensor& view) {
  const std::string bytes = SpanOf(ctx, view);
  DenseTensor values(&DefaultHostAllocator(), {view.dtype(), view.dims()});
  ForEachRow(view, [&](size_t strided, size_t packed, size_t length) {
    std::memcpy(static_cast<char*>(values.data()) + packed, &bytes[strided], length);
  });
  return values;
}

DenseTensor SpacedCopy(const DeviceContext& ctx, const DenseTensor& values, int64_t gap) {
  DDim strides = values.dims();
  int64_t step = 1;
  for (int axis = strides.size() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step = step * values.dims()[axis] + gap;
  }
  DenseTensor view =
      ViewInto(NanTensor(ctx, values.dtype(), {gap + step}), gap, values.dims(), strides);
  WriteView(ctx, values, view);
  return view;
}

}  // namespace phi::test
