#include "phi/kernels/transpose_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/strided_copy.h"

namespace phi {

void TransposeInferMeta(const MetaTensor& x, const std::vector<int>& axis, MetaTensor* out) {
  const ArgumentChecks check("transpose");
  const int rank = x.dims().size();
  DDim dims = x.dims();
  unsigned seen = 0;
  for (int i = 0; i < rank && static_cast<size_t>(rank) == axis.size(); ++i) {
    if (axis[i] < -rank || axis[i] >= rank) break;
    const int from = (axis[i] + rank) % rank;
    dims[i] = x.dims()[from];
    seen |= 1U << from;
  }
  check.That(static_cast<size_t>(rank) == axis.size() && seen + 1 == 1U << rank,
             "axis must name each axis of x once, but is [%s] for shape %s", JoinWithCommas(axis),
             x.dims());
  check.SetOutputs({{"out", out, x.dtype(), dims}});
}

template <typename T, typename Context>
void TransposeKernel(const Context& ctx, const DenseTensor& x, const std::vector<int>& axis,
                     DenseTensor* out) {
  PHI_OPEN_KERNEL(transpose, T, TransposeInferMeta, ctx, x, axis, out);
  const int rank = x.dims().size();
  DDim strides = x.strides();
  for (int i = 0; i < rank; ++i) strides[i] = x.strides()[(axis[i] + rank) % rank];
  funcs::CopyView(ctx, x.data(), {x.dtype(), out->dims(), strides}, out->data());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(transpose, phi::TransposeKernel, PHI_STORAGE_TYPES) {}

// clang-format off
PD_REGISTER_OP(transpose)
    .Doc("Copies x with its axes in another order.")
    .Input("x", "Any shape and strides.")
    .RequiredAttr<std::vector<int>>("axis", "For each axis of out, that of x. Negative ones wrap.")
    .Output("out", "Contiguous.")
    .InferMeta<phi::TransposeInferMeta>();
// clang-format on
