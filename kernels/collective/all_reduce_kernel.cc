// all_reduce. funcs/rank_exchange.h has the method.
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/rank_reduce.h"
#include "phi/kernels/collective_kernel.h"

#define PHI_REDUCED_TYPES PHI_FLOAT_TYPES, int32_t, int64_t, bool

namespace phi {

void AllReduceInferMeta(const MetaTensor& x, int reduce_type, MetaTensor* out) {
  const ArgumentChecks check("all_reduce");
  check.Dtype("x", x, kDataTypes<PHI_REDUCED_TYPES>);
  check.Contiguous("x", x);
  const bool is_bool = x.dtype() == DataType::BOOL,
             is_integer = x.dtype() == DataType::INT32 || x.dtype() == DataType::INT64;
  const int first = is_bool ? kRedAny : kRedSum, last = is_bool      ? kRedAll
                                                        : is_integer ? kRedProd
                                                                     : kRedAvg;
  check.That(reduce_type >= first && reduce_type <= last,
             "reduce_type must be from %d to %d if x is %s, but is %d", first, last, x.dtype(),
             reduce_type);
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

template <typename T, typename Context>
void AllReduceKernel(const Context& ctx, const DenseTensor& x, int reduce_type, DenseTensor* out) {
  funcs::RankExchange exchange(ctx, "all_reduce", x);
  PHI_OPEN_KERNEL(all_reduce, T, AllReduceInferMeta, ctx, x, reduce_type, out);
  if (x.numel() == 0) return;
  using Element = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  funcs::ReduceOverRanks(ctx, exchange, static_cast<ReduceType>(reduce_type),
                         static_cast<const Element*>(x.data()), static_cast<Element*>(out->data()));
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(all_reduce, phi::AllReduceKernel, PHI_REDUCED_TYPES) {}

// clang-format off
PD_REGISTER_OP(all_reduce)
    .Doc("Reduces every rank's x, in the order of the ranks. 16-bit floats are computed in float32, and "
         "rounded once. All ranks get the same bits, whatever x's size.")
    .Input("x", "Contiguous, and of one shape on all ranks.")
    .Attr("reduce_type", 0, "0 is the sum, 1 the maximum, 2 the minimum and 3 the product. Floats also have 4, "
                            "the mean. bool has only 5 for any and 6 for all.")
    .Output("out", "Shaped like x.").MayAlias("x")
    .InferMeta<phi::AllReduceInferMeta>().Workspace(phi::funcs::RankExchange::WorkspaceBytes);
// clang-format on
