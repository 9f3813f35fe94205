// The routing ops that count or rank. Each is one call of Route, with its own rooms and outputs, as
// routing.h describes. routing_gpu.cu has the launches: count each chunk, scan the counts, and
// place.
#include "kernels/moe/routing.h"
#include "phi/core/copy.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/kernels/moe_kernel.h"

namespace phi {
namespace {

template <typename T>
moe::Routing<T> RoutingOf(const DenseTensor& ids, int64_t experts) {
  return {ids.data<T>(), ids.numel(), experts};
}

DenseTensor LengthOnHost(const DeviceContext& ctx, const DenseTensor& length) {
  if (length.numel() != 1 || is_host_place(length.place())) return length;
  try {
    ctx.Wait();  // before the copy, which would spoil a capture
  } catch (const EnforceNotMet& error) {
    PADDLE_THROW(
        ErrorSummary(error.code(), Sprintf("assign_pos: eff_num_len is on the GPU: %s. Put "
                                           "it on the host, or use moe_sort",
                                           error.message())));
  }
  DenseTensor on_host;
  Copy(ctx, length, CPUPlace(), true, &on_host);
  return on_host;
}

}  // namespace

template <typename T, typename Context>
void NumberCountKernel(const Context& ctx, const DenseTensor& numbers, int upper_range,
                       DenseTensor* out) {
  PHI_OPEN_KERNEL(number_count, T, NumberCountInferMeta, ctx, numbers, upper_range, out);
  moe::Routing<T> routing = RoutingOf<T>(numbers, upper_range);
  routing.counts = out->data<T>();
  moe::Route(ctx, routing);
}

template <typename T, typename Context>
void AssignPosKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& cum_count,
                     const DenseTensor& eff_num_len, DenseTensor* out) {
  const auto infer_meta = [&](const MetaTensor& ids, const MetaTensor& ends,
                              const DenseTensor& length, MetaTensor* positions) {
    AssignPosInferMeta(ids, ends, LengthOnHost(ctx, length), positions);
  };
  PHI_OPEN_KERNEL(assign_pos, T, infer_meta, ctx, x, cum_count, eff_num_len, out);
  moe::Routing<T> routing = RoutingOf<T>(x, cum_count.numel());
  routing.ends = cum_count.data<T>();
  routing.positions = out->data<T>();
  routing.position_count = out->numel();
  moe::Route(ctx, routing);
}

template <typename T, typename Context>
void PruneGateByCapacityKernel(const Context& ctx, const DenseTensor& gate_idx,
                               const DenseTensor& expert_count, int64_t n_expert, int64_t n_worker,
                               DenseTensor* new_gate_idx) {
  PHI_OPEN_KERNEL(prune_gate_by_capacity, T, PruneGateByCapacityInferMeta, ctx, gate_idx,
                  expert_count, n_expert, n_worker, new_gate_idx);
  moe::Routing<T> routing = RoutingOf<T>(gate_idx, expert_count.numel());
  routing.quotas = expert_count.data<T>();
  routing.survivors = new_gate_idx->data<T>();
  moe::Route(ctx, routing);
}

template <typename T, typename Context>
void MoeSortKernel(const Context& ctx, const DenseTensor& ids, int num_experts, int64_t capacity,
                   DenseTensor* counts, DenseTensor* offsets, DenseTensor* positions,
                   DenseTensor* ranks) {
  PHI_OPEN_KERNEL(moe_sort, T, MoeSortInferMeta, ctx, ids, num_experts, capacity, counts, offsets,
                  positions, ranks);
  moe::Routing<T> routing = RoutingOf<T>(ids, num_experts);
  routing.capacity = capacity;
  routing.counts = counts->data<T>();
  routing.offsets = offsets->data<T>();
  routing.positions = positions->data<T>();
  routing.position_count = positions->numel();
  if (ranks != nullptr) routing.ranks = ranks->data<T>();
  moe::Route(ctx, routing);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(number_count, phi::NumberCountKernel, int32_t, int64_t) {}
PHI_REGISTER_ON_EACH_BACKEND(assign_pos, phi::AssignPosKernel, int32_t, int64_t) {}
PHI_REGISTER_ON_EACH_BACKEND(prune_gate_by_capacity, phi::PruneGateByCapacityKernel, int32_t,
                             int64_t) {}
PHI_REGISTER_ON_EACH_BACKEND(moe_sort, phi::MoeSortKernel, int32_t, int64_t) {}
