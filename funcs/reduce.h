// The launcher that turns a binary functor into a reduction over any axes, on a CPUContext or,
// under nvcc, a GPUContext.
#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include "phi/funcs/reduce/fold.h"
#include "phi/funcs/reduce/host.h"

#ifdef __CUDACC__
#include "phi/funcs/reduce/launch.cuh"
#endif

namespace phi::funcs {

// The scratch that reducing `dtype` elements takes, with totals of this size. They are read from a
// tensor of that dtype, unless `is_converted`.
PHI_API size_t ReduceScratchBytes(const DeviceContext& ctx, const ReduceShape& shape,
                                  DataType dtype, size_t total_bytes, bool is_converted = false);

namespace detail {

// Checks the dtype, device, strides, axes, and y's size and memory.
PHI_API ReduceShape CheckedReduceShape(const DeviceContext& ctx, const DenseTensor& x,
                                       DataType dtype, DenseTensor* y, DataType y_dtype,
                                       const std::vector<int>& axes);

template <typename Total, template <typename> class ReduceOp, typename TransformOp>
TransformFold<Total, ReduceOp<Total>, TransformOp> FoldOf(const TransformOp& transform) {
  ReduceOp<Total> reducer;
  return {reducer.initial(), reducer, transform};
}

// ReduceKernel after its checks.
template <template <typename> class ReduceOp, bool IsMean = false, typename Context,
          typename Source, typename TransformOp, typename Ty>
void Reduce(const Context& ctx, Source x, const ReduceShape& shape, const TransformOp& transform,
            Ty* y) {
  using Wide = numeric::Wide<Ty>;
  if constexpr (IsMean) {
    const WriteQuotient<Ty> write{y, shape.length()};
    constexpr bool kMayOverflow = std::is_floating_point_v<Wide> &&
                                  !std::is_same_v<ElementOf<Source>, float16> &&
                                  std::is_same_v<ReduceOp<Wide>, kps::AddFunctor<Wide>>;
    if constexpr (kMayOverflow && std::is_same_v<ElementOf<Source>, bfloat16> &&
                  std::is_same_v<TransformOp, kps::IdentityFunctor<float>> && sizeof(Wide) == 4) {
      if (shape.length() <= ShrunkTotal::kMostValues)
        return RunReduction(ctx, x, shape, FoldOf<ShrunkTotal, ReduceOp>(transform), write);
    }
    using Total = std::conditional_t<std::is_integral_v<Ty>, ExactTotal,
                                     std::conditional_t<kMayOverflow, GuardedTotal<Wide>, Wide>>;
    RunReduction(ctx, x, shape, FoldOf<Total, ReduceOp>(transform), write);
  } else {
    RunReduction(ctx, x, shape, FoldOf<Wide, ReduceOp>(transform), WriteTotal<Ty>{y});
  }
}

}  // namespace detail

// Reduces transform(x) over `reduce_dims`; here an empty list reduces no axis. The caller sets y's
// shape, and the launcher allocates it.
//
// ReduceOp<Total> has a commutative and associative operator(), and an initial() that is its
// identity. Total is float for a narrow float Ty, and otherwise Ty. With IsMean the total is
// divided by the number of elements: exactly and toward zero for integers, and true unless it is 0
// for bool.
template <typename Tx, typename Ty, template <typename> class ReduceOp, typename TransformOp,
          bool IsMean = false, typename Context>
void ReduceKernel(const Context& ctx, const DenseTensor& x, DenseTensor* y,
                  const TransformOp& transform, const std::vector<int>& reduce_dims) {
  const ReduceShape shape =
      detail::CheckedReduceShape(ctx, x, kDataTypeOf<Tx>, y, kDataTypeOf<Ty>, reduce_dims);
  detail::Reduce<ReduceOp, IsMean>(ctx, x.data<Tx>(), shape, transform, ctx.template Alloc<Ty>(y));
}

}  // namespace phi::funcs
