#include "phi/core/tensor_views.h"

#include <algorithm>

#include "phi/common/enforce.h"

namespace phi {
namespace {

// `meta` counts its offset from the tensor's first element.
DenseTensor ViewOf(const DenseTensor& tensor, DenseTensorMeta meta) {
  meta.layout = tensor.layout();
  meta.offset = meta.SpanBytes() == 0 ? tensor.offset() : meta.offset + tensor.offset();
  if (!tensor.IsInitialized()) return DenseTensor(meta);
  // A slice of the whole span ends where the elements do, and counts as borrowed.
  DenseTensor view = tensor;
  view.set_meta({meta.dtype,
                 {static_cast<int64_t>(meta.SpanBytes() / SizeOf(meta.dtype))},
                 meta.layout,
                 meta.offset});
  view = view.Slice(0, view.numel());
  view.set_meta(meta);
  return view;
}

}  // namespace

DenseTensor Reshaped(const DenseTensor& tensor, DDim dims) {
  PADDLE_ENFORCE(
      tensor.meta().valid() && tensor.meta().is_contiguous(),
      errors::InvalidArgument("Reshaped: the tensor must be contiguous, but has shape %s "
                              "and strides %s",
                              tensor.dims(), tensor.strides()));
  const DDim wanted = dims;
  const auto open = static_cast<int>(std::find(dims.begin(), dims.end(), -1) - dims.begin());
  if (open < dims.size()) {
    dims[open] = 1;
    dims[open] = dims.min() > 0 ? tensor.numel() / product(dims) : -1;
  }
  PADDLE_ENFORCE(
      dims.size() >= 0 && dims.min() >= 0 && product(dims) == tensor.numel(),
      errors::InvalidArgument("Reshaped: shape %s cannot become %s", tensor.dims(), wanted));
  return ViewOf(tensor, {tensor.dtype(), dims});
}

DenseTensor Select(const DenseTensor& tensor, int axis, int64_t index) {
  const int rank = tensor.dims().size();
  const int from = axis < 0 ? axis + rank : axis;
  PADDLE_ENFORCE(tensor.meta().valid() && 0 <= from && from < rank && 0 <= index &&
                     index < tensor.dims()[from],
                 errors::OutOfRange("Select: shape %s has no index %d on axis %d", tensor.dims(),
                                    index, axis));
  const auto without_axis = [&](const DDim& values) {
    std::vector<int64_t> kept = vectorize(values);
    kept.erase(kept.begin() + from);
    return make_ddim(kept);
  };
  DenseTensorMeta meta(tensor.dtype(), without_axis(tensor.dims()), without_axis(tensor.strides()));
  meta.offset = index * tensor.strides()[from] * SizeOf(tensor.dtype());
  return ViewOf(tensor, meta);
}

DenseTensor Narrow(const DenseTensor& tensor, int axis, int64_t begin, int64_t end) {
  const int rank = tensor.dims().size();
  const int from = axis < 0 ? axis + rank : axis;
  PADDLE_ENFORCE(tensor.meta().valid() && 0 <= from && from < rank && 0 <= begin && begin <= end &&
                     end <= tensor.dims()[from],
                 errors::OutOfRange("Narrow: shape %s has no range [%d, %d) on axis %d",
                                    tensor.dims(), begin, end, axis));
  DenseTensorMeta meta(tensor.dtype(), tensor.dims(), tensor.strides());
  meta.dims[from] = end - begin;
  meta.offset = begin * tensor.strides()[from] * SizeOf(tensor.dtype());
  return ViewOf(tensor, meta);
}

}  // namespace phi
