#include "phi/kernels/softmax_kernel.h"

#include "kernels/softmax/softmax.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"

namespace phi {

template <typename T, typename Context>
void SoftmaxKernel(const Context& ctx, const DenseTensor& x, int axis, DenseTensor* out) {
  static const Op op = FindOp("softmax");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x}, {out});
  SoftmaxInferMeta(x, axis, MetaOutput(out));
  scope.AllocOutputs();
  if (x.numel() == 0) return;

  const int rank = x.dims().size();
  if (axis < 0) axis += rank;
  const int64_t length = rank == 0 ? 1 : x.dims()[axis];
  const int64_t stride = rank == 0 ? 1 : phi::stride(x.dims())[axis];
  softmax::Softmax(ctx, {x.numel() / length, length, stride}, x.data<T>(), out->data<T>());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(softmax, phi::SoftmaxKernel, PHI_FLOAT_TYPES) {}
