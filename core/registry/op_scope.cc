#include "phi/core/op_scope.h"

#include <algorithm>
#include <vector>

#include "core/context/gpu_device.h"
#include "phi/core/argument_checks.h"
#include "phi/core/logging.h"
#include "phi/core/overlap.h"

namespace phi {
namespace {

struct ByteRange {
  bool Overlaps(const ByteRange& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }

  uintptr_t begin;
  uintptr_t end;
};

// Empty for an output that is about to get new memory.
ByteRange RangeOf(const DenseTensor& tensor) {
  if (!tensor.initialized() || !tensor.HasRoomFor(tensor.span_bytes())) return {0, 0};
  const uintptr_t begin = reinterpret_cast<uintptr_t>(tensor.Holder()->ptr()) + tensor.offset();
  return {begin, begin + tensor.span_bytes()};
}

// Whether each element of one is the same element of the other.
bool IsSameView(const DenseTensor& a, const DenseTensor& b) {
  const bool are_contiguous = a.meta().is_contiguous() && b.meta().is_contiguous();
  return RangeOf(a).begin == RangeOf(b).begin && SizeOf(a.dtype()) == SizeOf(b.dtype()) &&
         (are_contiguous ? a.numel() == b.numel()
                         : a.dims() == b.dims() && a.strides() == b.strides());
}

// A GPU traps on a misaligned access, and the process loses its CUDA context.
void CheckAlignment(const OpSchema& op, const std::string& name, DataType dtype,
                    uintptr_t address) {
  const size_t element = std::max<size_t>(SizeOf(dtype), 1);
  ArgumentChecks(op.name).That((address & (element - 1)) == 0,
                               "%s must be aligned to its %d-byte elements, but is at 0x%x", name,
                               element, address);
}

void CheckMayBeElsewhere(const OpSchema& op, const TensorSchema& argument,
                         const DenseTensor& tensor, const Place& expected) {
  const Place& place = tensor.place();
  const bool is_number = argument.number_dtype != DataType::UNDEFINED && tensor.dims().size() == 0;
  ArgumentChecks(op.name).That((argument.may_be_on_host || is_number) && is_host_place(place),
                               "%s must be on %s, like the context, but is on %s", argument.name,
                               expected, place);
}

void CheckIsReadable(const OpSchema& op, const std::string& name, const DenseTensor& tensor) {
  const ArgumentChecks check(op.name);
  check.That(tensor.meta().valid(), "%s must have a dtype and a shape, but is %s of shape %s", name,
             tensor.dtype(), tensor.dims());
  check.That(tensor.HasRoomFor(tensor.span_bytes()),
             "%s needs %d bytes from offset %d for shape %s, but has %d", name, tensor.span_bytes(),
             tensor.offset(), tensor.dims(), tensor.initialized() ? tensor.capacity() : 0);
}

}  // namespace

// This runs on every call. So each check is a comparison, and its details are in a function that
// only an unusual tensor reaches.
OpScope::OpScope(const Op& op, const DeviceContext& ctx, DataType dtype, ArrayView<OpInput> inputs,
                 ArrayView<DenseTensor*> outputs)
    : schema_(op.schema()), ctx_(ctx) {
  PADDLE_ENFORCE(
      inputs.size() == schema_.inputs.size() && outputs.size() == schema_.outputs.size(),
      errors::Fatal("%s: its OpScope must list every tensor of the schema", schema_.name));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSchema& argument = schema_.inputs[i];
    for (const DenseTensor* tensor : inputs[i]) {
      Add(argument, tensor);
      if (tensor->span_bytes() == 0 || !tensor->HasRoomFor(tensor->span_bytes())) {
        CheckIsReadable(schema_, argument.name, *tensor);
      }
      if (static_cast<int>(i) == schema_.dtype_input && tensor->dtype() != dtype) {
        ArgumentChecks(schema_.name).Dtype(argument.name.c_str(), tensor, {dtype});
      }
    }
  }
  first_output_ = tensors_.size();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorSchema& argument = schema_.outputs[i];
    if (outputs[i] == nullptr && argument.is_optional) continue;
    // Caught now, since the shape function would go on to reshape the other argument.
    for (const Argument& other : tensors_) {
      PADDLE_ENFORCE(
          other.tensor != outputs[i] || argument.MayAlias(*other.schema),
          errors::InvalidArgument("%s: %s and %s must be different tensors, but are the same",
                                  schema_.name, argument.name, other.schema->name));
    }
    Add(argument, outputs[i]);
    given_metas_.push_back(outputs[i]->meta());
  }
  VLOG(3) << schema_.name << " on " << ctx.GetPlace() << ": " << DescribeInputs();
  detail::PushTraceRange(schema_.name.c_str());
}

OpScope::~OpScope() { detail::PopTraceRange(); }

inline void OpScope::Add(const TensorSchema& argument, const DenseTensor* tensor) {
  PADDLE_ENFORCE_NOT_NULL(
      tensor,
      errors::InvalidArgument("%s: %s %s is required, but is null", schema_.name,
                              first_output_ == SIZE_MAX ? "input" : "output", argument.name));
  if (tensor->IsInitialized() && tensor->place() != ctx_.GetPlace()) {
    CheckMayBeElsewhere(schema_, argument, *tensor, ctx_.GetPlace());
  }
  tensors_.push_back({&argument, tensor});
}

std::string OpScope::DescribeInputs() const {
  std::vector<std::string> parts(first_output_);
  for (size_t i = 0; i < first_output_; ++i) {
    const auto& [argument, tensor] = tensors_[i];
    parts[i] = Sprintf("%s %s %s", argument->name, tensor->dtype(), tensor->dims());
  }
  return JoinWithCommas(parts);
}

void OpScope::CheckOverlaps() const {
  InlinedVector<ByteRange> ranges;
  for (const Argument& next : tensors_) {
    const ByteRange range = RangeOf(*next.tensor);
    if (range.begin % 16 != 0)
      CheckAlignment(schema_, next.schema->name, next.tensor->dtype(), range.begin);
    for (size_t i = 0; ranges.size() >= first_output_ && i < ranges.size(); ++i) {
      const Argument& other = tensors_[i];
      if (!range.Overlaps(ranges[i])) continue;
      const bool is_in_place =
          next.schema->MayAlias(*other.schema) && IsSameView(*next.tensor, *other.tensor);
      PADDLE_ENFORCE(is_in_place || AreInterleaved(*next.tensor, *other.tensor),
                     errors::InvalidArgument("%s: %s must not overlap %s, but their memory does",
                                             schema_.name, next.schema->name, other.schema->name));
    }
    ranges.push_back(range);
  }
}

void OpScope::AllocOutputs() const {
  // They were given as mutable.
  const auto output_at = [&](size_t i) {
    return const_cast<DenseTensor*>(tensors_[first_output_ + i].tensor);
  };
  // Checked first, so that a refusal replaces no output's memory.
  try {
    CheckOverlaps();
  } catch (const EnforceNotMet&) {
    for (size_t i = 0; i < given_metas_.size(); ++i) output_at(i)->set_meta(given_metas_[i]);
    throw;
  }

  for (size_t i = 0; i < given_metas_.size(); ++i) {
    DenseTensor* output = output_at(i);
    if (RangeOf(*output).end != 0 || !output->meta().valid()) continue;
    if (is_host_place(output->place()) && !is_cpu_place(ctx_.GetPlace())) {
      ctx_.HostAlloc(output, output->dtype());
    } else {
      ctx_.Alloc(output, output->dtype());
    }
  }
}

}  // namespace phi
