// all_gather and all_to_all, which only move bytes.
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/rank_exchange.h"
#include "phi/kernels/collective_kernel.h"

#define PHI_MOVED_TYPES \
  PHI_FLOAT_TYPES, int32_t, int64_t, bool, uint8_t, int8_t, ::phi::float8_e4m3fn

namespace phi {

void AllGatherInferMeta(const MetaTensor& x, int nranks, MetaTensor* out) {
  const ArgumentChecks check("all_gather");
  check.Dtype("x", x, kDataTypes<PHI_MOVED_TYPES>);
  check.Contiguous("x", x);
  check.That(nranks >= 1, "nranks must be positive, but is %d", nranks);
  DDim dims = x.dims().size() == 0 ? DDim{1} : x.dims();
  check.That(dims[0] <= INT64_MAX / nranks, "x is too large for %d ranks, with shape %s", nranks,
             x.dims());
  dims[0] *= nranks;
  check.SetOutputs({{"out", out, x.dtype(), dims}});
}

void AllToAllInferMeta(const MetaTensor& x, MetaTensor* out) {
  const ArgumentChecks check("all_to_all");
  check.Dtype("x", x, kDataTypes<PHI_MOVED_TYPES>);
  check.That(x.dims().size() >= 1, "x must have at least one axis, but has shape %s", x.dims());
  check.Contiguous("x", x);
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

template <typename T, typename Context>
void AllGatherKernel(const Context& ctx, const DenseTensor& x, int nranks, DenseTensor* out) {
  distributed::CommContext& comm = funcs::CommOf(ctx, "all_gather");
  ArgumentChecks("all_gather")
      .That(nranks == comm.GetSize(), "nranks must be the group's %d ranks, but is %d",
            comm.GetSize(), nranks);
  PHI_OPEN_KERNEL(all_gather, T, AllGatherInferMeta, ctx, x, nranks, out);
  if (x.numel() > 0) comm.AllGather(ctx, x.data(), out->data(), x.numel() * sizeof(T));
}

template <typename T, typename Context>
void AllToAllKernel(const Context& ctx, const DenseTensor& x, DenseTensor* out) {
  distributed::CommContext& comm = funcs::CommOf(ctx, "all_to_all");
  const int ranks = comm.GetSize();
  ArgumentChecks("all_to_all")
      .That(x.dims().size() == 0 || x.dims()[0] % ranks == 0,
            "x's first axis must be a multiple of the group's %d ranks, but x has shape %s", ranks,
            x.dims());
  PHI_OPEN_KERNEL(all_to_all, T, AllToAllInferMeta, ctx, x, out);
  if (x.numel() == 0) return;
  const int64_t part = x.numel() / ranks;
  std::vector<distributed::CommContext::Transfer> transfers(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    transfers[rank] = {x.data<T>() + rank * part, part * sizeof(T), out->data<T>() + rank * part,
                       part * sizeof(T)};
  }
  comm.Exchange(ctx, transfers);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(all_gather, phi::AllGatherKernel, PHI_MOVED_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(all_to_all, phi::AllToAllKernel, PHI_MOVED_TYPES) {}

// clang-format off
PD_REGISTER_OP(all_gather)
    .Doc("Joins every rank's x along the first axis, in the order of the ranks.")
    .Input("x", "Contiguous, and of one shape on all ranks. With no axes it counts as [1].")
    .RequiredAttr<int>("nranks", "The size of the group.")
    .Output("out", "Shaped like x, with nranks times its first axis.")
    .InferMeta<phi::AllGatherInferMeta>();

PD_REGISTER_OP(all_to_all)
    .Doc("Cuts x's first axis into a part for each rank, and sends part j to rank j.")
    .Input("x", "Contiguous, and of one shape on all ranks.")
    .Output("out", "Shaped like x. Its part j is from rank j.")
    .InferMeta<phi::AllToAllInferMeta>();
// clang-format on
