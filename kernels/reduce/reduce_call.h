// What the reduction ops have in common. Each names a binary functor and its axes, and calls Run.
// funcs/reduce/plan.h then says which GPU kernel a shape takes. The ops are in several files so
// that they compile side by side.
#pragma once

#include "kernels/reduce/axes.h"
#include "kernels/reduce/element_types.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/reduce.h"

namespace phi::reduce {

template <template <typename> class ReduceOp, typename T, typename Out = T, bool IsMean = false,
          typename Context>
void Run(const Context& ctx, const DenseTensor& x, const Axes& axes, DenseTensor* out) {
  funcs::detail::Reduce<ReduceOp, IsMean>(ctx, x.data<T>(), ShapeOf(x, axes),
                                          kps::IdentityFunctor<numeric::Wide<T>>(),
                                          out->data<Out>());
}

}  // namespace phi::reduce
