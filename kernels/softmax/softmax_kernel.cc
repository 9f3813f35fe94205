// Softmax along any axis. softmax_rows.h has the arithmetic: the maximum, the sum of the
// exponentials, and their quotient. On the GPU, softmax_gpu.cu runs it in one of four ways:
//
//   The last axis                        The row engine, which holds a row in registers.
//   Its long rows, on Hopper             softmax_staged.cuh, in a cluster's shared memory.
//   Another axis                         softmax_columns.cuh: a lane for each, read three times.
//   Very short lines                     A thread for each, in its registers.
#include "phi/kernels/softmax_kernel.h"

#include "kernels/softmax/softmax.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/reduce/shape.h"
#include "phi/funcs/strided_copy.h"

namespace phi {

void SoftmaxInferMeta(const MetaTensor& x, int axis, MetaTensor* out) {
  const ArgumentChecks check("softmax");
  check.Dtype("x", x, kFloatDataTypes);
  funcs::CheckedAxis("softmax", axis, x.dims().size());
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

template <typename T, typename Context>
void SoftmaxKernel(const Context& ctx, const DenseTensor& x, int axis, DenseTensor* out) {
  PHI_OPEN_KERNEL(softmax, T, SoftmaxInferMeta, ctx, x, axis, out);
  if (x.numel() == 0) return;

  const int rank = x.dims().size();
  if (axis < 0) axis += rank;
  const int64_t length = rank == 0 ? 1 : x.dims()[axis];
  const int64_t stride = rank == 0 ? 1 : phi::stride(x.dims())[axis];
  funcs::Rows<const T> blocks{x.data<T>(), {length * stride}};
  if (const auto layout = funcs::RowLayout::Of(x.meta(), std::max(axis, 0))) {
    blocks.layout = *layout;
  } else {
    blocks.data = funcs::ContiguousIn<T>(ctx, x, out);
  }
  softmax::Softmax<T>(
      ctx, {x.numel() / length, length, kps::Divider<uint64_t>(stride), blocks, out->data<T>()});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(softmax, phi::SoftmaxKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(softmax)
    .Doc("exp(x) over its sum along one axis, in float32 or wider. -inf gives 0. A line that holds "
         "NaN or +inf, or only -inf, gives NaN.")
    .Input("x", "Any shape and strides.")
    .Attr("axis", -1, "The last is the fast one.")
    .Output("out", "Like x.").MayAlias("x")
    .InferMeta<phi::SoftmaxInferMeta>();
// clang-format on
