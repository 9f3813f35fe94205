#include "kernels/moe/chunk_plan.h"
#include "kernels/moe/sort_scratch.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/moe_kernel.h"

namespace phi {
namespace {

void CheckIntegers(const ArgumentChecks& check, const char* name, const MetaTensor& tensor) {
  check.Dtype(name, tensor, kDataTypes<int32_t, int64_t>);
  check.Contiguous(name, tensor);
}

// Slots are counted and numbered in the ids' dtype.
void CheckIds(const ArgumentChecks& check, const char* name, const MetaTensor& ids) {
  CheckIntegers(check, name, ids);
  check.That(ids.dtype() == DataType::INT64 || ids.numel() <= INT32_MAX,
             "%s must be int64 to have %d elements, but is int32", name, ids.numel());
}

void CheckPerExpert(const ArgumentChecks& check, const char* name, const MetaTensor& tensor,
                    DataType dtype) {
  check.Dtype(name, tensor, {dtype});
  check.Contiguous(name, tensor);
  check.That(tensor.numel() <= INT32_MAX, "%s must have fewer than 2^31 elements, but has %d", name,
             tensor.numel());
}

void CheckNotNegative(const ArgumentChecks& check, const char* name, int64_t value) {
  check.That(value >= 0, "%s must not be negative, but is %d", name, value);
}

template <typename T>
int64_t ReadLength(const ArgumentChecks& check, const DenseTensor& length) {
  const auto address = reinterpret_cast<uintptr_t>(length.data());
  check.That(address % sizeof(T) == 0,
             "eff_num_len must be aligned to its %d bytes, but is at 0x%x", sizeof(T), address);
  return *length.data<T>();
}

// The experts are counted by the first attribute, or by the second input.
template <bool kMayBeInPlace>
size_t Scratch(const KernelContext& call) {
  if (is_cpu_place(call.GetDeviceContext<DeviceContext>().GetPlace())) return 0;
  const DenseTensor& ids = call.InputAt(0);
  const int64_t experts = call.InputsSize() == 1 ? call.AttrAt<int>(0) : call.InputAt(1).numel();
  if (experts > moe::kMostTileExperts) return moe::SortScratch(ids.numel(), experts).bytes();
  return moe::ChunkPlan(ids.numel(), experts, kMayBeInPlace).ScratchBytes(SizeOf(ids.dtype()));
}

}  // namespace

void NumberCountInferMeta(const MetaTensor& numbers, int upper_range, MetaTensor* out) {
  const ArgumentChecks check("number_count");
  CheckIds(check, "numbers", numbers);
  CheckNotNegative(check, "upper_range", upper_range);
  check.SetOutputs({{"out", out, numbers.dtype(), {upper_range}}});
}

void AssignPosInferMeta(const MetaTensor& x, const MetaTensor& cum_count,
                        const MetaTensor& eff_num_len, MetaTensor* out) {
  const ArgumentChecks check("assign_pos");
  CheckIds(check, "x", x);
  check.Rank("cum_count", cum_count, 1);
  CheckPerExpert(check, "cum_count", cum_count, x.dtype());
  CheckIntegers(check, "eff_num_len", eff_num_len);
  check.That(eff_num_len.numel() == 1, "eff_num_len must have one element, but has shape %s",
             eff_num_len.dims());
  int64_t length = x.numel();
  if (const DenseTensor& given = eff_num_len.tensor();
      given.initialized() && is_host_place(given.place())) {
    length = given.dtype() == DataType::INT32 ? ReadLength<int32_t>(check, given)
                                              : ReadLength<int64_t>(check, given);
  }
  check.That(length >= 0 && length <= x.numel(),
             "eff_num_len must lie between 0 and the %d elements of x, but is %d", x.numel(),
             length);
  check.SetOutputs({{"out", out, x.dtype(), {length}}});
}

void LimitByCapacityInferMeta(const MetaTensor& expert_count, const MetaTensor& capacity,
                              int n_worker, MetaTensor* out) {
  const ArgumentChecks check("limit_by_capacity");
  CheckIntegers(check, "expert_count", expert_count);
  CheckPerExpert(check, "capacity", capacity, expert_count.dtype());
  check.That(n_worker > 0 && expert_count.numel() % n_worker == 0,
             "n_worker must be positive and divide the %d elements of expert_count, but is %d",
             expert_count.numel(), n_worker);
  const int64_t experts = expert_count.numel() / n_worker;
  check.That(capacity.numel() == experts,
             "capacity must have one element for each of %d experts, but has shape %s", experts,
             capacity.dims());
  check.SetOutputs({{"out", out, expert_count.dtype(), expert_count.dims()}});
}

void PruneGateByCapacityInferMeta(const MetaTensor& gate_idx, const MetaTensor& expert_count,
                                  int64_t n_expert, int64_t n_worker, MetaTensor* new_gate_idx) {
  const ArgumentChecks check("prune_gate_by_capacity");
  CheckIds(check, "gate_idx", gate_idx);
  CheckPerExpert(check, "expert_count", expert_count, gate_idx.dtype());
  CheckNotNegative(check, "n_expert", n_expert);
  CheckNotNegative(check, "n_worker", n_worker);
  check.That(
      (n_expert == 0 && n_worker == 0) || __int128_t{n_expert} * n_worker == expert_count.numel(),
      "n_expert * n_worker must be the %d elements of expert_count, but is %d * %d",
      expert_count.numel(), n_expert, n_worker);
  check.SetOutputs({{"new_gate_idx", new_gate_idx, gate_idx.dtype(), gate_idx.dims()}});
}

void RandomRoutingInferMeta(const MetaTensor& prob, const MetaTensor& topk_value,
                            const MetaTensor& topk_idx, MetaTensor* out) {
  const ArgumentChecks check("random_routing");
  check.Dtype("prob", prob, kFloatDataTypes);
  check.Dtype("topk_value", topk_value, {prob.dtype()});
  check.Contiguous("topk_value", topk_value);
  CheckIntegers(check, "topk_idx", topk_idx);
  const DDim& dims = topk_idx.dims();
  check.That(dims.size() == 2 && dims[1] >= 2,
             "topk_idx must be a matrix of at least 2 columns, but has shape %s", dims);
  check.That(topk_value.dims() == dims, "topk_value must have topk_idx's shape %s, but has %s",
             dims, topk_value.dims());
  check.OnePerRow("prob", prob, dims[0]);
  check.SetOutputs({{"out", out, topk_idx.dtype(), dims}});
}

void MoeSortInferMeta(const MetaTensor& ids, int num_experts, int64_t /*capacity*/,
                      MetaTensor* counts, MetaTensor* offsets, MetaTensor* positions,
                      MetaTensor* ranks) {
  const ArgumentChecks check("moe_sort");
  CheckIds(check, "ids", ids);
  CheckNotNegative(check, "num_experts", num_experts);
  check.SetOutputs({{"counts", counts, ids.dtype(), {num_experts}},
                    {"offsets", offsets, ids.dtype(), {int64_t{num_experts} + 1}},
                    {"positions", positions, ids.dtype(), {ids.numel()}},
                    {"ranks", ranks, ids.dtype(), ids.dims()}});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(number_count)
    .Doc("Counts the slots of each expert.")
    .Input("numbers", "Expert ids, of any shape. Those outside [0, E) are skipped.")
    .RequiredAttr<int>("upper_range", "E, the number of experts.")
    .Output("out", "[E].")
    .InferMeta<phi::NumberCountInferMeta>().Workspace(phi::Scratch<false>);

PD_REGISTER_OP(assign_pos)
    .Doc("Lists the slots grouped by expert, in ascending order within each.")
    .Input("x", "Expert ids, of any shape. Those outside [0, E) are skipped.")
    .Input("cum_count", "[E]: the running sums of x's counts. An expert with too small a count "
           "keeps its lowest slots, and one with too large a count is padded with -1.")
    .Input("eff_num_len", "One int32 or int64: L, the last of cum_count. On the GPU it costs a "
           "wait, and the call cannot be captured.").MayBeOnHost()
    .Output("out", "[L].")
    .InferMeta<phi::AssignPosInferMeta>().Workspace(phi::Scratch<false>);

PD_REGISTER_OP(limit_by_capacity)
    .Doc("Grants each expert's capacity to the workers, in ascending order.")
    .Input("expert_count", "n_worker * E requests, a worker's together. A negative one counts as 0.")
    .Input("capacity", "[E]: for all the workers together.")
    .RequiredAttr<int>("n_worker", "At least 1.")
    .Output("out", "The grants, shaped like expert_count.").MayAlias("expert_count")
    .InferMeta<phi::LimitByCapacityInferMeta>();

PD_REGISTER_OP(prune_gate_by_capacity)
    .Doc("Keeps the lowest slots of each expert, up to its quota. The others become -1.")
    .Input("gate_idx", "Expert ids, of any shape. Those outside [0, E) become -1.")
    .Input("expert_count", "E quotas.")
    .Attr("n_expert", int64_t{0}, "Only checked: n_expert * n_worker must be E, unless both are 0.")
    .Attr("n_worker", int64_t{0}, "See n_expert.")
    .Output("new_gate_idx", "Shaped like gate_idx.").MayAlias("gate_idx")
    .InferMeta<phi::PruneGateByCapacityInferMeta>().Workspace(phi::Scratch<true>);

PD_REGISTER_OP(random_routing)
    .Doc("Sets a token's second expert to -1 where twice its weight is less than prob.")
    .Input("prob", "[N]: the caller's random numbers.")
    .Input("topk_value", "[N, D] gate weights, of prob's dtype. D is at least 2.")
    .Input("topk_idx", "[N, D] expert ids, int32 or int64.").DtypeVaries()
    .Output("out", "Like topk_idx.").DtypeVaries().MayAlias("topk_idx")
    .InferMeta<phi::RandomRoutingInferMeta>();

PD_REGISTER_OP(moe_sort)
    .Doc("Counts, prunes and groups the slots by expert in one call, which can be captured.")
    .Input("ids", "Expert ids, of any shape. Those outside [0, E) are dropped.")
    .RequiredAttr<int>("num_experts", "E.")
    .Attr("capacity", int64_t{-1}, "How many slots an expert keeps, the lowest first. Negative for no limit.")
    .Output("counts", "[E]: the kept slots of each expert.")
    .Output("offsets", "[E + 1]: where each expert's slots start in positions, and where they all end.")
    .Output("positions", "[numel]: the kept slots grouped by expert, and then -1s.")
    .Output("ranks", "Shaped like ids: each slot's place in positions, or -1.").Optional()
    .InferMeta<phi::MoeSortInferMeta>().Workspace(phi::Scratch<false>);
// clang-format on
