// Mixture-of-experts routing. A slot is a flat index into a table of expert ids. Ids outside
// [0, E) are skipped, and an expert takes its slots in ascending order.
#pragma once

#include <cstdint>

#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void NumberCountInferMeta(const MetaTensor& numbers, int upper_range, MetaTensor* out);
// Unless it can read eff_num_len on the host, it gives `out` its greatest length, that of x.
PHI_API void AssignPosInferMeta(const MetaTensor& x, const MetaTensor& cum_count,
                                const MetaTensor& eff_num_len, MetaTensor* out);
PHI_API void LimitByCapacityInferMeta(const MetaTensor& expert_count, const MetaTensor& capacity,
                                      int n_worker, MetaTensor* out);
PHI_API void PruneGateByCapacityInferMeta(const MetaTensor& gate_idx,
                                          const MetaTensor& expert_count, int64_t n_expert,
                                          int64_t n_worker, MetaTensor* new_gate_idx);
PHI_API void RandomRoutingInferMeta(const MetaTensor& prob, const MetaTensor& topk_value,
                                    const MetaTensor& topk_idx, MetaTensor* out);
PHI_API void MoeSortInferMeta(const MetaTensor& ids, int num_experts, int64_t capacity,
                              MetaTensor* counts, MetaTensor* offsets, MetaTensor* positions,
                              MetaTensor* ranks);

template <typename T, typename Context>
PHI_API void NumberCountKernel(const Context& ctx, const DenseTensor& numbers, int upper_range,
                               DenseTensor* out);

// With eff_num_len on the GPU it waits for the stream, and cannot be captured.
template <typename T, typename Context>
PHI_API void AssignPosKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& cum_count,
                             const DenseTensor& eff_num_len, DenseTensor* out);

template <typename T, typename Context>
PHI_API void LimitByCapacityKernel(const Context& ctx, const DenseTensor& expert_count,
                                   const DenseTensor& capacity, int n_worker, DenseTensor* out);

template <typename T, typename Context>
PHI_API void PruneGateByCapacityKernel(const Context& ctx, const DenseTensor& gate_idx,
                                       const DenseTensor& expert_count, int64_t n_expert,
                                       int64_t n_worker, DenseTensor* new_gate_idx);

// T is the type of prob and topk_value.
template <typename T, typename Context>
PHI_API void RandomRoutingKernel(const Context& ctx, const DenseTensor& prob,
                                 const DenseTensor& topk_value, const DenseTensor& topk_idx,
                                 DenseTensor* out);

template <typename T, typename Context>
PHI_API void MoeSortKernel(const Context& ctx, const DenseTensor& ids, int num_experts,
                           int64_t capacity, DenseTensor* counts, DenseTensor* offsets,
                           DenseTensor* positions, DenseTensor* ranks);

}  // namespace phi
