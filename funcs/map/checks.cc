#include "phi/funcs/elementwise.h"

#include "phi/core/argument_checks.h"

namespace phi::funcs {

DDim BroadcastShape(const DDim& a, const DDim& b) {
  DDim result = a.size() >= b.size() ? a : b;
  const DDim& shorter = a.size() >= b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    int64_t& extent = result[result.size() - shorter.size() + axis];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != extent) return {};
  }
  return result;
}

namespace detail {
namespace {

// Whether one element's result could land on another element of the input.
bool Clobbers(const DenseTensor& output, DataType out_dtype, const DenseTensor& input) {
  const size_t bytes = output.numel() * SizeOf(out_dtype);
  if (bytes == 0 || input.span_bytes() == 0 || !output.HasRoomFor(bytes)) return false;
  const auto to = reinterpret_cast<uintptr_t>(output.Holder()->ptr()) + output.offset();
  const auto from = reinterpret_cast<uintptr_t>(input.data());
  const bool is_same = to == from && bytes == input.span_bytes() &&
                       output.numel() == input.numel() && input.meta().is_contiguous();
  return !is_same && to < from + input.span_bytes() && from < to + bytes;
}

}  // namespace

void CheckOperands(const char* launcher, const DeviceContext& ctx, Inputs ins,
                   ArrayView<DataType> dtypes, Outputs outs, DataType out_dtype,
                   size_t output_count) {
  const ArgumentChecks check(launcher);
  check.That(ins.size() == dtypes.size(), "the functor takes %d inputs, but %d were given",
             dtypes.size(), ins.size());
  check.That(outs.size() == output_count, "the functor has %d outputs, but %d were given",
             output_count, outs.size());
  for (size_t i = 0; i < ins.size(); ++i) {
    check.That(ins[i] != nullptr, "input %d is null", i);
    check.That(ins[i]->dtype() == dtypes[i], "the functor takes input %d as %s, but it is %s", i,
               dtypes[i], ins[i]->dtype());
    check.That(ins[i]->span_bytes() == 0 || ins[i]->place() == ctx.GetPlace(),
               "input %d must be on %s, like the context, but is on %s", i, ctx.GetPlace(),
               ins[i]->place());
  }
  for (size_t i = 0; i < outs.size(); ++i) {
    check.That(outs[i] != nullptr, "output %d is null", i);
    check.That(outs[i]->dims().size() >= 0, "output %d must be given its shape first", i);
    check.That(outs[i]->dims() == outs[0]->dims(),
               "the outputs must have one shape, but have %s and %s", outs[0]->dims(),
               outs[i]->dims());
    check.Contiguous("each output", outs[i]);
    for (const DenseTensor* input : ins) {
      check.That(
          !Clobbers(*outs[i], out_dtype, *input),
          "output %d, to be %s %s, overlaps an input of %s %s other than element for element", i,
          out_dtype, outs[i]->dims(), input->dtype(), input->dims());
    }
  }
}

void CheckSameSize(const DenseTensor& input, const DenseTensor& output) {
  ArgumentChecks("ElementwiseKernel")
      .That(input.numel() == output.numel(),
            "an input must have as many elements as the output, but their shapes are %s and %s",
            input.dims(), output.dims());
}

kps::details::BroadcastConfig BroadcastConfigFor(const DenseTensor& tensor, const DDim& output,
                                                 int axis) {
  const DDim& input = tensor.dims();
  const ArgumentChecks check("BroadcastKernel");
  const int spare = output.size() - input.size();
  const int first = axis == -1 || spare == 0 ? spare : axis;
  check.That(first >= 0 && first <= spare, "shape %s does not fit in %s from axis %d", input,
             output, axis);
  kps::details::BroadcastConfig config;
  for (int i = output.size() - 1; i >= 0; --i) {
    const int64_t extent = i >= first && i < first + input.size() ? input[i - first] : 1;
    check.That(extent == 1 || extent == output[i], "shape %s does not broadcast to %s", input,
               output);
    config.Append(output[i], extent == 1 ? 0 : tensor.strides()[i - first]);
  }
  return config;
}

}  // namespace detail
}  // namespace phi::funcs
