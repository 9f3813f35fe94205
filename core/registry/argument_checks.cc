#include "phi/core/argument_checks.h"

#include <algorithm>

#include "phi/core/overlap.h"

namespace phi {

void ArgumentChecks::Rank(const char* name, const MetaTensor& tensor, int rank) const {
  if (!tensor) return;
  const DDim& dims = tensor.dims();
  That(dims.size() == rank, "%s must have rank %d, but has shape %s", name, rank, dims);
  That(dims.min() >= 0, "%s must have no negative extent, but has shape %s", name, dims);
}

void ArgumentChecks::Dtype(const char* name, const MetaTensor& tensor,
                           ArrayView<DataType> allowed) const {
  if (tensor) Dtype(name, tensor.dtype(), allowed);
}

void ArgumentChecks::Dtype(const char* name, DataType dtype, ArrayView<DataType> allowed) const {
  for (const DataType choice : allowed) {
    if (dtype == choice) return;
  }
  std::string choices;
  for (const DataType* choice = allowed.begin(); choice != allowed.end(); ++choice) {
    const bool is_repeat = std::find(allowed.begin(), choice, *choice) != choice;
    if (!is_repeat) choices += Sprintf(choices.empty() ? "%s" : " or %s", *choice);
  }
  Fail("%s must be %s, but is %s", name, choices, dtype);
}

DDim ArgumentChecks::Shape(const char* name, const IntArray& shape) const {
  That(shape.size() <= DDim::kMaxRank, "%s must have at most %d axes, but has %d", name,
       DDim::kMaxRank, shape.size());
  const DDim dims = make_ddim(shape.GetData());
  That(dims.min() >= 0, "%s must have no negative extent, but is %s", name, dims);
  int64_t bytes = sizeof(double);
  for (const int64_t extent : dims) {
    That(!__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes),
         "%s must fit in memory, but is %s", name, dims);
  }
  return dims;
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

ArgumentChecks::Output ArgumentChecks::StridedOutput(const char* name, MetaTensor* tensor,
                                                     DataType dtype, const DDim& dims) const {
  const bool is_shaped = tensor != nullptr && *tensor && tensor->dims() == dims;
  if (is_shaped) {
    ContiguousRows(name, *tensor);
    That(!MayOverlapItself(tensor->tensor().meta()),
         "%s must have rows that do not overlap, but has shape %s and strides %s", name, dims,
         tensor->strides());
  }
  return {name, tensor, dtype, dims, is_shaped};
}

void ArgumentChecks::SetOutputs(std::initializer_list<Output> outputs) const {
  for (const auto& [name, view, dtype, dims, keeps_strides] : outputs) {
    if (view == nullptr || !*view) continue;
    if (!keeps_strides) Contiguous(name, *view);
    const DenseTensor& tensor = view->tensor();
    if (!tensor.borrows_memory()) continue;
    if (tensor.dtype() != DataType::UNDEFINED) Dtype(name, tensor, {dtype});
    const size_t bytes = keeps_strides ? DenseTensorMeta(dtype, dims, tensor.strides()).SpanBytes()
                                       : product(dims) * SizeOf(dtype);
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
