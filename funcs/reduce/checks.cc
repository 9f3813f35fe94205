#include "phi/funcs/reduce.h"

#include "phi/core/argument_checks.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/reduce/plan.h"

namespace phi::funcs {

size_t ReduceScratchBytes(const DeviceContext& ctx, const ReduceShape& shape, DataType dtype,
                          size_t total_bytes, bool is_converted) {
  if (is_cpu_place(ctx.GetPlace()) || shape.output_count() == 0) return 0;
  const int64_t parts = VisitDataType(dtype, [&](auto zero) {
    const bool is_tuned = detail::kIsTunedForReduce<decltype(zero)> && !is_converted;
    return detail::PlanReduction(shape, sizeof(zero), is_tuned, total_bytes).parts;
  });
  return parts == 1 ? 0 : parts * shape.output_count() * total_bytes;
}

ReduceShape detail::CheckedReduceShape(const DeviceContext& ctx, const DenseTensor& x,
                                       DataType dtype, DenseTensor* y, DataType y_dtype,
                                       const std::vector<int>& axes) {
  const char* launcher = "ReduceKernel";
  const ArgumentChecks check(launcher);
  check.That(y != &x, "x and y must be different tensors, but are the same");
  CheckOperands(launcher, ctx, {&x}, {dtype}, {y}, y_dtype, 1);
  const std::vector<int64_t> wide_axes(axes.begin(), axes.end());
  ReduceShape shape(x.dims(), x.strides(),
                    CheckedAxes(launcher, "reduce_dims", wide_axes, x.dims().size()));
  check.That(y->numel() == shape.output_count(),
             "y must have %d elements for x of shape %s, but has shape %s", shape.output_count(),
             x.dims(), y->dims());
  return shape;
}

}  // namespace phi::funcs
