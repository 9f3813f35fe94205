// What the reduction kernels have in common.
#pragma once

#include "kernels/reduce/axes.h"
#include "kernels/reduce/element_types.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/reduce.h"

namespace phi::reduce {

template <typename T, typename Context>
class Call {
 public:
  // Checks the arguments with the op's shape function, and allocates `out`.
  template <typename Infer, typename... Attributes>
  Call(const Op& op, const Context& ctx, const DenseTensor& x, DenseTensor* out, Infer infer,
       const Attributes&... attributes)
      : scope_(op, ctx, kDataTypeOf<T>, {x}, {out}),
        name_(op.schema().name),
        ctx_(ctx),
        x_(x),
        out_(out) {
    infer(x, attributes..., MetaOutput(out));
    scope_.AllocOutputs();
  }

  funcs::ReduceShape Shape(const Axes& axes) const {
    return {x_.dims(), axes.Of(name_, x_.dims())};
  }

  template <template <typename> class ReduceOp, typename Out = T, bool IsMean = false>
  void Reduce(const Axes& axes) const {
    funcs::detail::Reduce<ReduceOp, IsMean>(ctx_, x_.template data<T>(), Shape(axes),
                                            kps::IdentityFunctor<numeric::Wide<T>>(),
                                            out_->template data<Out>());
  }

 private:
  OpScope scope_;
  std::string_view name_;
  const Context& ctx_;
  const DenseTensor& x_;
  DenseTensor* out_;
};

}  // namespace phi::reduce
