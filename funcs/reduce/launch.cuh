// Reductions on the GPU: one launch, or two where several blocks share an output.
//
// Internal header: its names are not part of the API.
#pragma once

#include <type_traits>
#include <utility>
#include <variant>

#include "phi/core/launch.cuh"
#include "phi/funcs/reduce/few_elements.cuh"
#include "phi/funcs/reduce/fold.h"
#include "phi/funcs/reduce/long_rows.cuh"
#include "phi/funcs/reduce/tiles.cuh"

namespace phi::funcs::detail {

template <bool kIsTuned, typename Source, typename Fold, typename Sink>
void LaunchReduction(const GPUContext& ctx, Source x, const ReducePlan& plan, const Fold& fold,
                     const Sink& sink) {
  using Unit = TilePlan::Unit;
  LaunchShape shape{plan.blocks, dim3(plan.threads)};
  const auto* tiles = std::get_if<TilePlan>(&plan.kernel);
  if (tiles && tiles->unit == Unit::kElement) {
    Launch<ReduceTiles<Unit::kElement, Source, Fold, Sink>>(ctx, shape, x, *tiles, fold, sink);
  } else if constexpr (kIsTuned) {
    using T = ElementOf<Source>;
    if (const auto* rows = std::get_if<LongRowsPlan>(&plan.kernel)) {
      constexpr auto kKernel = ReduceLongRows<T, Fold, Sink>;
      if (rows->blocks_per_sm > 0)
        shape.shared_bytes = SharedBytesToCapOccupancy<kKernel>(ctx, rows->blocks_per_sm);
      Launch<kKernel>(ctx, shape, x, *rows, fold, sink);
    } else if (const auto* few = std::get_if<FewElementsPlan>(&plan.kernel)) {
      Launch<ReduceFewElements<T, Fold, Sink>>(ctx, shape, x, *few, fold, sink);
    } else if (tiles->unit == Unit::kVectorOfOneOutput) {
      Launch<ReduceTiles<Unit::kVectorOfOneOutput, Source, Fold, Sink>>(ctx, shape, x, *tiles, fold,
                                                                        sink);
    } else {
      Launch<ReduceTiles<Unit::kVectorOfOutputs, Source, Fold, Sink>>(ctx, shape, x, *tiles, fold,
                                                                      sink);
    }
  }
}

template <typename Source, typename Fold, typename Writer>
void RunReduction(const GPUContext& ctx, Source x, const ReduceShape& shape, Fold fold,
                  Writer write) {
  using T = ElementOf<Source>;
  using Total = typename Fold::Total;
  constexpr bool kIsTuned = std::is_pointer_v<Source> && kIsTunedForReduce<T>;
  const int64_t outputs = shape.output_count();
  if (outputs == 0) return;
  const ReducePlan plan = PlanReduction(shape, sizeof(T), kIsTuned, kPlannedBytes<Total>);
  TotalSink<Total, Writer> sink{nullptr, outputs, write};
  if (plan.parts == 1) return LaunchReduction<kIsTuned>(ctx, x, plan, fold, sink);

  const Allocator::AllocationPtr scratch = ctx.AllocScratch(plan.parts * outputs * sizeof(Total));
  sink.parts = static_cast<Total*>(scratch->ptr());
  LaunchReduction<kIsTuned>(ctx, x, plan, fold, sink);

  const Total* parts = std::exchange(sink.parts, nullptr);
  const TransformFold<Total, decltype(fold.reducer), kps::IdentityFunctor<Total>> join{
      fold.initial, fold.reducer, {}};
  LaunchReduction<false>(ctx, parts, PlanJoiningParts(plan.parts, outputs, kPlannedBytes<Total>),
                         join, sink);
}

}  // namespace phi::funcs::detail
