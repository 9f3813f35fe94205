#include "kernels/reduce/reduce_call.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {

template <typename T, typename Context>
void ProdKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims, bool keep_dim,
                bool reduce_all, DenseTensor* out) {
  static const Op op = FindOp("prod");
  reduce::Call<T, Context>(op, ctx, x, out, ProdInferMeta, dims, keep_dim, reduce_all)
      .template Reduce<kps::MulFunctor>({dims, reduce_all});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(prod, phi::ProdKernel, PHI_PROD_TYPES) {}
