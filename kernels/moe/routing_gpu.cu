#include "kernels/moe/many_experts.cuh"
#include "kernels/moe/tiles.cuh"

namespace phi::moe {
namespace {

template <typename T>
void PlaceTiles(const GPUContext& ctx, const Routing<T>& routing, const ChunkPlan& plan,
                const OtherTiles<T>& others) {
  const LaunchShape tiles{plan.chunks, kTileThreads};
  if (plan.chunk_slots == TileSorter<T, kShortSteps>::kSlots) {
    Launch<PlaceTile<T, kShortSteps>>(ctx, tiles, routing, others);
  } else {
    Launch<PlaceTile<T, kLongSteps>>(ctx, tiles, routing, others);
  }
}

}  // namespace

template <typename T>
void Route(const GPUContext& ctx, const Routing<T>& routing) {
  const bool only_counts = routing.counts != nullptr && routing.offsets == nullptr;
  if (routing.experts > kMostTileExperts)
    return only_counts ? CountAmongMany(ctx, routing) : RouteAmongMany(ctx, routing);

  const ChunkPlan plan(routing.slots, routing.experts, routing.survivors == routing.ids);
  if (plan.is_one_launch) {
    if (!only_counts) return PlaceTiles<T>(ctx, routing, plan, {});
    return Launch<CountTile<T, T>>(ctx, {1, kTileThreads}, routing, routing.slots, routing.counts);
  }

  const Allocator::AllocationPtr scratch = ctx.AllocScratch(plan.ScratchBytes(sizeof(T)));
  if (plan.is_small_table && !only_counts) {
    auto* counts = static_cast<uint16_t*>(scratch->ptr());
    Launch<CountTile<T, uint16_t>>(ctx, {plan.padded_chunks(), kTileThreads}, routing,
                                   plan.chunk_slots, counts);
    return PlaceTiles<T>(ctx, routing, plan, {counts});
  }

  T* table = static_cast<T*>(scratch->ptr());
  T* totals = only_counts ? routing.counts : table + plan.chunks * plan.experts;
  Launch<CountTile<T, T>>(ctx, {plan.chunks, kTileThreads}, routing, plan.chunk_slots, table);
  const auto warps = std::min<int64_t>(numeric::DivUp(plan.chunks, kps::kWarpSize), kps::kWarpSize);
  Launch<ScanTable<T>>(ctx, {plan.experts, dim3(warps * kps::kWarpSize)}, table, plan.chunks,
                       totals);
  if (!only_counts) PlaceTiles<T>(ctx, routing, plan, {nullptr, table, totals});
}

template void Route(const GPUContext&, const Routing<int32_t>&);
template void Route(const GPUContext&, const Routing<int64_t>&);

}  // namespace phi::moe
