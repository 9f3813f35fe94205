// Softmax along any axis. softmax_rows.h has the arithmetic: the maximum, the sum of the
// exponentials, and their quotient. On the GPU, softmax_gpu.cu runs it in one of three ways:
//
//   The last axis                        The row engine, which holds a row in registers.
//   Its long rows, on Hopper             softmax_staged.cuh, in a cluster's shared memory.
//   Another axis                         A lane for each column, which is read three times.
#include "phi/kernels/softmax_kernel.h"

#include "kernels/softmax/softmax.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/reduce/shape.h"

namespace phi {

void SoftmaxInferMeta(const MetaTensor& x, int axis, MetaTensor* out) {
  const ArgumentChecks check("softmax");
  check.Dtype("x", x, kFloatDataTypes);
  check.Contiguous("x", x);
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
  softmax::Softmax(ctx, {x.numel() / length, length, stride}, x.data<T>(), out->data<T>());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(softmax, phi::SoftmaxKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(softmax)
    .Doc("exp(x) over its sum along one axis, in float32 or wider. -inf gives 0. A line that holds "
         "NaN or +inf, or only -inf, gives NaN.")
    .Input("x", "Any shape.")
    .Attr("axis", -1, "The last is the fast one.")
    .Output("out", "Like x.").MayAlias("x")
    .InferMeta<phi::SoftmaxInferMeta>();
// clang-format on
