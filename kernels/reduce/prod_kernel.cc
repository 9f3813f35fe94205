#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void ProdKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                bool reduce_all, DenseTensor* out) {
  PHI_OPEN_KERNEL(prod, T, ProdInferMeta, ctx, x, dims, keep_dim, reduce_all, out);
  reduce::Run<kps::MulFunctor, T>(ctx, x, {dims, reduce_all}, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(prod, phi::ProdKernel, PHI_PROD_TYPES) {}
