#include "phi/kernels/gaussian_kernel.h"

#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/gaussian_distribution.h"
#include "phi/funcs/random_fill.h"

namespace phi {

template <typename T, typename Context>
void GaussianKernel(const Context& ctx, const IntArray& shape, float mean, float std, int seed,
                    DataType /*dtype*/, DenseTensor* out) {
  static const Op op = FindOp("gaussian");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {}, {out});
  GaussianInferMeta(shape, mean, std, seed, kDataTypeOf<T>, MetaOutput(out));
  scope.AllocOutputs();
  funcs::RandomKernel<T>(ctx, out, funcs::GaussianDistribution<T>(mean, std), seed);
}

template <typename T, typename Context>
void GaussianInplaceKernel(const Context& ctx, const DenseTensor& x, float mean, float std,
                           int seed, DenseTensor* out) {
  static const Op op = FindOp("gaussian_inplace");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x}, {out});
  GaussianInplaceInferMeta(x, mean, std, seed, MetaOutput(out));
  scope.AllocOutputs();
  funcs::RandomKernel<T>(ctx, out, funcs::GaussianDistribution<T>(mean, std), seed);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(gaussian, phi::GaussianKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(gaussian_inplace, phi::GaussianInplaceKernel, PHI_FLOAT_TYPES) {}
