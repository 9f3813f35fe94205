#include "phi/compat/paddle.h"

namespace phi {

template <typename Context>
void DuplicateKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  Copy(dev_ctx, x, dev_ctx.GetPlace(), false, out);
}

}  // namespace phi

PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(duplicate, ALL_LAYOUT, phi::DuplicateKernel) {
  kernel->InputAt(0).SetBackend(paddle::experimental::Backend::ALL_BACKEND);
}
