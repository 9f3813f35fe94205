// The reduction kernel for any shape. TilePlan describes how its threads share the work.
//
// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>

#include "phi/funcs/reduce/batch.cuh"
#include "phi/funcs/reduce/fold.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/reduce.cuh"

namespace phi::funcs::detail {

template <TilePlan::Unit kUnit, typename Source, typename Fold>
__device__ void FoldBatch(const Source& x, int64_t base, int64_t batch, const TilePlan& plan,
                          Fold& fold, typename Fold::Total* totals) {
  using T = ElementOf<Source>;
  const auto [offset, along] = plan.batches(batch);
  const int count = plan.whole_stretches + (along < plan.last_stretch_length);
  if constexpr (kUnit == TilePlan::Unit::kElement) {
    const auto fold_first = [&, along = along](Source next, int taken) {
      T values[kElementsPerBatch] = {};
#pragma unroll
      for (int i = 0; i < kElementsPerBatch; ++i, next = next + plan.stretch_stride) {
        if (i < taken) values[i] = next[0];
      }
      *totals = fold.reducer(*totals, fold(values, taken, along, plan.stretch_length));
    };
    // The same call twice, but for a long axis the compiler drops all its tests but one.
    if (std::is_pointer_v<Source> && plan.whole_stretches >= kElementsPerBatch - 1) {
      __builtin_assume(count >= kElementsPerBatch - 1);
      fold_first(x + (base + offset), count);
    } else {
      fold_first(x + (base + offset), count);
    }
  } else {
    const VectorBatch<T> vectors(x + base + offset, plan.stretch_stride, count);
    if constexpr (kUnit == TilePlan::Unit::kVectorOfOutputs) {
      vectors.FoldIntoEach(totals, fold, along, plan.stretch_length);
    } else {
      vectors.FoldInto(totals, fold, along * vectors.kWidth, plan.stretch_length * vectors.kWidth);
    }
  }
}

template <typename T>
__device__ void PrefetchBatch(const T* x, int64_t batch, const TilePlan& plan) {
  const auto [offset, along] = plan.batches(batch);
  const int count = plan.whole_stretches + (along < plan.last_stretch_length);
  for (int i = 0; i < count; ++i) kps::PrefetchLineToL2(x + offset + i * plan.stretch_stride);
}

template <TilePlan::Unit kUnit, typename Source>
inline constexpr int kOutputsOfUnit =
    kUnit == TilePlan::Unit::kVectorOfOutputs ? kps::kVectorWidth<ElementOf<Source>> : 1;

// As many blocks as leave a thread the registers for a batch and its totals. Without this, the
// compiler spends them on the rare unaligned loads.
template <TilePlan::Unit kUnit, typename Source, typename Total>
constexpr int TileBlocksPerSm() {
  const size_t batch = kUnit == TilePlan::Unit::kElement
                           ? kElementsPerBatch * std::max<size_t>(sizeof(ElementOf<Source>), 4)
                           : kVectorsPerBatch * kps::kVectorBytes;
  const size_t bytes = batch + kOutputsOfUnit<kUnit, Source> * sizeof(Total);
  if (!std::is_pointer_v<Source> || bytes > 144) return 2;
  if (sizeof(Total) > 8 || bytes > 96) return 4;
  const bool unpacks = std::is_same_v<ElementOf<Source>, float16> ||
                       (kUnit != TilePlan::Unit::kElement && sizeof(ElementOf<Source>) == 2);
  return bytes > 72 || unpacks ? 5 : 6;
}

template <TilePlan::Unit kUnit, typename Source, typename Fold, typename Sink,
          int kBlocksPerSm = TileBlocksPerSm<kUnit, Source, typename Fold::Total>()>
__global__ __launch_bounds__(kReduceThreads,
                             kBlocksPerSm) void ReduceTiles(const Source x,
                                                            const __grid_constant__ TilePlan plan,
                                                            Fold fold, const Sink sink) {
  using Total = typename Fold::Total;
  constexpr int kOutputs = kOutputsOfUnit<kUnit, Source>;
  const auto [past_near, near] = plan.near_lanes.Divmod(threadIdx.x).val;
  const auto [past_inner, inner] = plan.inner_lanes.Divmod(past_near).val;
  const auto [outer, far] = plan.far_lanes.Divmod(past_inner).val;
  const int sharer = far * plan.near_lanes.divisor + near;
  const int sharers = plan.far_lanes.divisor * plan.near_lanes.divisor;
  const int unit = outer * plan.inner_lanes.divisor + inner;
  const auto [part, tile] = plan.tiles.Divmod(blockIdx.x).val;
  const int64_t first_unit = int64_t{tile} * plan.tile_units;
  const int units = min(plan.output_units - first_unit, int64_t{plan.tile_units});
  const bool has_work = unit < units;
  const int64_t base = plan.kept(first_unit + unit).offset;
  const int64_t end = has_work ? min((part + 1) * plan.batches_per_part, plan.batch_count) : 0;
  if constexpr (std::is_pointer_v<Source>) PrefetchAhead(x, plan.sweep);
  // The tiles with several totals to a thread have no registers to spare for this.
  if constexpr (kUnit == TilePlan::Unit::kVectorOfOneOutput) {
    const int64_t begin = part * plan.batches_per_part + sharer;
    if (blockIdx.x < plan.early_blocks && begin < end) PrefetchBatch(x + base, begin, plan);
  }
  kps::WaitForPriorKernel();

  Total totals[kOutputs];
#pragma unroll
  for (Total& total : totals) total = fold.initial;
  PHI_NO_UNROLL
  for (int64_t batch = part * plan.batches_per_part + sharer; batch < end; batch += sharers) {
    FoldBatch<kUnit>(x, base, batch, plan, fold, totals);
  }

  const auto write = [&, part = part](int output, Total total) {
    sink(first_unit * kOutputs + output, part, total);
  };
  if (kOutputs == 1 && sharers == 1) {
    if (has_work) write(unit, totals[0]);
  } else {
    const kps::InGroups<kReduceThreads> sharing_a_unit{has_work ? unit * sharers + sharer : -1,
                                                       units, sharers, plan.joiner_bits};
    kps::Reduce(sharing_a_unit, totals, fold.reducer, fold.initial, write);
  }
}

}  // namespace phi::funcs::detail
