#include "phi/core/argument_checks.h"

#include <algorithm>

namespace phi {

void ArgumentChecks::Rank(const char* name, const MetaTensor& tensor, int rank) const {
  if (!tensor) return;
  const DDim& dims = tensor.dims();
  That(dims.size() == rank, "%s must have rank %d, but has shape %s", name, rank, dims);
  That(dims.min() >= 0, "%s must have no negative extent, but has shape %s", name, dims);
}

void ArgumentChecks::Dtype(const char* name, const MetaTensor& tensor,
                           std::initializer_list<DataType> allowed) const {
  if (!tensor) return;
  for (const DataType dtype : allowed) {
    if (tensor.dtype() == dtype) return;
  }
  std::string choices;
  for (const DataType* dtype = allowed.begin(); dtype != allowed.end(); ++dtype) {
    const bool is_repeat = std::find(allowed.begin(), dtype, *dtype) != dtype;
    if (!is_repeat) choices += Sprintf(choices.empty() ? "%s" : " or %s", *dtype);
  }
  Fail("%s must be %s, but is %s", name, choices, tensor.dtype());
}

void ArgumentChecks::Contiguous(const char* name, const MetaTensor& tensor) const {
  if (!tensor) return;
  That(tensor.tensor().meta().is_contiguous(),
       "%s must be contiguous, but has shape %s and strides %s", name, tensor.dims(),
       tensor.strides());
}

void ArgumentChecks::ContiguousRows(const char* name, const MetaTensor& tensor) const {
  if (!tensor || tensor.dims().size() < 1 || tensor.dims().min() == 0) return;
  const int last = tensor.dims().size() - 1;
  That(tensor.dims()[last] == 1 || tensor.strides()[last] == 1,
       "%s must be contiguous along its last axis, but has shape %s and strides %s", name,
       tensor.dims(), tensor.strides());
}

void ArgumentChecks::OnePerRow(const char* name, const MetaTensor& tensor, int64_t rows) const {
  if (!tensor) return;
  const DDim& dims = tensor.dims();
  That((dims.size() == 1 || (dims.size() == 2 && dims[1] == 1)) && dims[0] == rows,
       "%s must have one value per row, in shape [%d] or [%d, 1], but has shape %s", name, rows,
       rows, dims);
  Contiguous(name, tensor);
}

void ArgumentChecks::SetOutputs(std::initializer_list<Output> outputs) const {
  for (const auto& [name, view, dtype, dims] : outputs) {
    if (view == nullptr || !*view) continue;
    Contiguous(name, *view);
    const DenseTensor& tensor = view->tensor();
    if (!tensor.borrows_memory()) continue;
    if (tensor.dtype() != DataType::UNDEFINED) Dtype(name, tensor, {dtype});
    const size_t bytes = product(dims) * SizeOf(dtype);
    That(tensor.HasRoomFor(bytes),
         "%s needs %d bytes from offset %d for shape %s, but the memory it borrows has %d", name,
         bytes, tensor.offset(), dims, tensor.initialized() ? tensor.capacity() : 0);
  }
  for (const Output& output : outputs) {
    if (output.tensor == nullptr) continue;
    output.tensor->set_dims(output.dims);
    output.tensor->set_dtype(output.dtype);
  }
}

}  // namespace phi
