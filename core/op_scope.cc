#include "phi/core/op_scope.h"

#include <algorithm>

#include "core/gpu_device.h"
#include "phi/core/argument_checks.h"
#include "phi/core/logging.h"

namespace phi {
namespace {

// Empty for an output that is about to get new memory.
struct ByteRange {
  explicit ByteRange(const DenseTensor& tensor) {
    const size_t bytes = tensor.span_bytes();
    if (!tensor.initialized() || !tensor.HasRoomFor(bytes)) return;
    begin = reinterpret_cast<uintptr_t>(tensor.Holder()->ptr()) + tensor.offset();
    end = begin + bytes;
  }

  bool Overlaps(const ByteRange& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }

  uintptr_t begin = 0;
  uintptr_t end = 0;
};

// Whether each element of one is the same element of the other.
bool IsSameView(const DenseTensor& a, const DenseTensor& b) {
  const bool are_contiguous = a.meta().is_contiguous() && b.meta().is_contiguous();
  return ByteRange(a).begin == ByteRange(b).begin && SizeOf(a.dtype()) == SizeOf(b.dtype()) &&
         (are_contiguous ? a.numel() == b.numel()
                         : a.dims() == b.dims() && a.strides() == b.strides());
}

void CheckPlace(const ArgumentChecks& check, const TensorSchema& argument,
                const DenseTensor& tensor, const Place& place) {
  if (!tensor.IsInitialized() || tensor.place() == place) return;
  check.That(argument.may_be_on_host && is_host_place(tensor.place()),
             "%s must be on %s, like the context, but is on %s", argument.name, place,
             tensor.place());
}

// A GPU traps on a misaligned access, and the process loses its CUDA context.
void CheckAlignment(const ArgumentChecks& check, const std::string& name,
                    const DenseTensor& tensor) {
  const uintptr_t address = ByteRange(tensor).begin;
  if (address % 16 == 0) return;
  const size_t element = std::max<size_t>(SizeOf(tensor.dtype()), 1);
  check.That((address & (element - 1)) == 0,
             "%s must be aligned to its %d-byte elements, but is at 0x%x", name, element, address);
}

std::string DescribeInputs(const OpSchema& op, ArrayView<OpInput> inputs) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const DenseTensor* tensor : inputs[i]) {
      parts.push_back(Sprintf("%s %s %s", op.inputs[i].name, tensor->dtype(), tensor->dims()));
    }
  }
  return JoinWithCommas(parts);
}

}  // namespace

OpScope::OpScope(const Op& op, const DeviceContext& ctx, DataType dtype, ArrayView<OpInput> inputs,
                 ArrayView<DenseTensor*> outputs)
    : schema_(op.schema()), ctx_(ctx) {
  for (const OpInput& input : inputs) inputs_.push_back(input);
  for (DenseTensor* output : outputs) outputs_.push_back(output);
  PADDLE_ENFORCE(
      inputs_.size() == schema_.inputs.size() && outputs_.size() == schema_.outputs.size(),
      errors::Fatal("%s: its OpScope must list every tensor of the schema", schema_.name));
  CheckInputs(dtype);
  CheckOutputs();
  VLOG(3) << schema_.name << " on " << ctx.GetPlace() << ": " << DescribeInputs(schema_, inputs_);
  detail::PushTraceRange(schema_.name.c_str());
}

OpScope::~OpScope() { detail::PopTraceRange(); }

template <typename Visit>
void OpScope::ForEachTensorBefore(size_t output, Visit visit) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    for (const DenseTensor* input : inputs_[i]) visit(*input, schema_.inputs[i].name);
  }
  for (size_t o = 0; o < output; ++o) {
    if (outputs_[o] != nullptr) visit(*outputs_[o], schema_.outputs[o].name);
  }
}

void OpScope::CheckInputs(DataType dtype) const {
  const ArgumentChecks check(schema_.name);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const std::string& name = schema_.inputs[i].name;
    for (const DenseTensor* tensor : inputs_[i]) {
      PADDLE_ENFORCE_NOT_NULL(tensor,
                              errors::InvalidArgument("%s: %s holds a null", schema_.name, name));
      check.That(tensor->meta().valid(), "%s must have a dtype and a shape, but is %s of shape %s",
                 name, tensor->dtype(), tensor->dims());
      if (static_cast<int>(i) == schema_.dtype_input) check.Dtype(name.c_str(), tensor, {dtype});
      const size_t bytes = tensor->span_bytes();
      check.That(tensor->HasRoomFor(bytes),
                 "%s needs %d bytes from offset %d for shape %s, but has %d", name, bytes,
                 tensor->offset(), tensor->dims(), tensor->initialized() ? tensor->capacity() : 0);
      CheckPlace(check, schema_.inputs[i], *tensor, ctx_.GetPlace());
      CheckAlignment(check, name, *tensor);
    }
  }
}

void OpScope::CheckOutputs() const {
  const ArgumentChecks check(schema_.name);
  for (size_t o = 0; o < outputs_.size(); ++o) {
    const TensorSchema& argument = schema_.outputs[o];
    const DenseTensor* output = outputs_[o];
    check.That(output || argument.is_optional, "output %s is required, but is null", argument.name);
    if (output == nullptr) continue;
    CheckPlace(check, argument, *output, ctx_.GetPlace());
    // Caught now, since the shape function would go on to reshape the other argument.
    ForEachTensorBefore(o, [&](const DenseTensor& other, const std::string& name) {
      check.That(&other != output || name == argument.may_alias,
                 "%s and %s must be different tensors, but are the same", argument.name, name);
    });
  }
}

void OpScope::AllocOutputs() const {
  // Checked first, so that a refusal replaces no output's memory.
  for (size_t o = 0; o < outputs_.size(); ++o) {
    if (outputs_[o] != nullptr) CheckKeptMemory(o);
  }
  for (DenseTensor* output : outputs_) {
    if (output == nullptr || !output->meta().valid()) continue;
    if (is_host_place(output->place()) && !is_cpu_place(ctx_.GetPlace())) {
      ctx_.HostAlloc(output, output->dtype());
    } else {
      ctx_.Alloc(output, output->dtype());
    }
  }
}

void OpScope::CheckKeptMemory(size_t output) const {
  const ArgumentChecks check(schema_.name);
  const TensorSchema& argument = schema_.outputs[output];
  const DenseTensor& tensor = *outputs_[output];
  CheckAlignment(check, argument.name, tensor);
  const ByteRange written(tensor);
  ForEachTensorBefore(output, [&](const DenseTensor& other, const std::string& name) {
    check.That(!written.Overlaps(ByteRange(other)) ||
                   (name == argument.may_alias && IsSameView(tensor, other)),
               "%s must not overlap %s, but their memory does", argument.name, name);
  });
}

}  // namespace phi
