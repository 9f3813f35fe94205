#include "phi/kernels/uniform_kernel.h"

#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/random_fill.h"
#include "phi/funcs/uniform_distribution.h"

namespace phi {
namespace {

template <typename T>
struct Diagonal {
  HOSTDEVICE void operator()(size_t j) const { data[j * (skipped + 1)] = value; }

  T* data;
  size_t skipped;
  T value;
};

template <typename T, typename Context>
void Fill(const Context& ctx, double min, double max, int seed, int diag_num, int diag_step,
          float diag_val, DenseTensor* out) {
  funcs::RandomKernel<T>(ctx, out, funcs::UniformDistribution<T>(min, max), seed);
  funcs::ForRange(ctx, diag_num)(
      Diagonal<T>{out->data<T>(), static_cast<size_t>(diag_step), static_cast<T>(diag_val)});
}

}  // namespace

template <typename T, typename Context>
void UniformKernel(const Context& ctx, const IntArray& shape, DataType /*dtype*/, const Scalar& min,
                   const Scalar& max, int seed, DenseTensor* out) {
  static const Op op = FindOp("uniform");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {}, {out});
  UniformInferMeta(shape, kDataTypeOf<T>, min, max, seed, MetaOutput(out));
  scope.AllocOutputs();
  Fill<T>(ctx, min.to<double>(), max.to<double>(), seed, 0, 0, 0, out);
}

template <typename T, typename Context>
void UniformRawKernel(const Context& ctx, const IntArray& shape, DataType /*dtype*/,
                      const Scalar& min, const Scalar& max, int seed, int diag_num, int diag_step,
                      float diag_val, DenseTensor* out) {
  static const Op op = FindOp("uniform_raw");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {}, {out});
  UniformRawInferMeta(shape, kDataTypeOf<T>, min, max, seed, diag_num, diag_step, diag_val,
                      MetaOutput(out));
  scope.AllocOutputs();
  Fill<T>(ctx, min.to<double>(), max.to<double>(), seed, diag_num, diag_step, diag_val, out);
}

template <typename T, typename Context>
void UniformInplaceKernel(const Context& ctx, const DenseTensor& x, float min, float max, int seed,
                          int diag_num, int diag_step, float diag_val, DenseTensor* out) {
  static const Op op = FindOp("uniform_inplace");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x}, {out});
  UniformInplaceInferMeta(x, min, max, seed, diag_num, diag_step, diag_val, MetaOutput(out));
  scope.AllocOutputs();
  Fill<T>(ctx, min, max, seed, diag_num, diag_step, diag_val, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(uniform, phi::UniformKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(uniform_raw, phi::UniformRawKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(uniform_inplace, phi::UniformInplaceKernel, PHI_FLOAT_TYPES) {}
