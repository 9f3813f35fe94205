// linear on Hopper, for float16 and bfloat16. Each SM has one block, which takes tiles in turn.
//
//   producers, a thread each            a panel, 64 deep         1 to 3 consumer warpgroups
//
//   weights: TMA -------------------->  | up to 192 rows |  -->  sums += weights . tokens^T wgmma
//   tokens:  TMA -------------------->  | 8 to 256 rows  |       then the epilogue
//
// A stage of the ring has one panel or more. The producers run on into the next tile during an
// epilogue. Blocks of a cluster that need the same panel get it from one multicast.
#pragma once

#include <optional>

#include "kernels/linear/pipeline.cuh"
#include "kernels/linear/staged_store.cuh"
#include "kernels/linear/tiles.cuh"
#include "kernels/linear/tiling.h"
#include "phi/core/tensor_map.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/team.cuh"

namespace phi::linear::hopper {

template <typename Element, int kShape>
struct Plan {
  using T = Element;
  static constexpr int kGroups = kShapes[kShape].groups;
  static constexpr int kTokens = kShapes[kShape].tokens;
  static constexpr int kConsumerWarps = 4 * kGroups;
  // Only whole warpgroups can trade registers.
  static constexpr int kThreads = (kConsumerWarps + (kGroups == 1 ? 2 : 4)) * kps::kWarpSize;
  static constexpr bool kIsStaged = kTokens >= kStagedTokens;
  static constexpr bool kMayShare = kTokens >= kLeastSharedTokens;
  using Weights = kps::SharedTile<T, kps::kWarpgroupRows, kPanelDepth>;  // of a group
  using Tokens = kps::SharedTile<T, kTokens, kPanelDepth>;
};

template <typename T>
struct Call : Outputs<T> {
  Tiling tiling;
  int panels;  // in K
  bool is_staged;
};

// Nothing if TMA cannot read the tensors. Gated weights come as 8 gates, their 8 ups, and so on.
template <typename T>
std::optional<Maps> MapOperands(int device, const Problem<T>& p, const Tiling& tiling) {
  using Panel = kps::SharedTile<T, 8, kPanelDepth>;
  const auto map_rows = [&](const T* data, int rows, int64_t stride, int box_rows,
                            kps::TensorMap* map) {
    return (rows == 1 || stride > 0) &&
           MapTensor<Panel>(device, data, {{p.depth, rows, 1, 1, 1}, {stride}}, map,
                            {box_rows, 1, 1, 1});
  };
  Maps maps{};
  const int64_t stride = p.weight_stride;
  const bool has_weight = IsGated(p.activation)
                              ? p.outputs % 8 == 0 && stride > 0 &&
                                    MapTensor<Panel>(device, p.weight,
                                                     {{p.depth, 8, 2, p.outputs / 8, 1},
                                                      {stride, p.outputs * stride, 8 * stride}},
                                                     &maps.weight, {8, 2, tiling.outputs / 8, 1})
                              : map_rows(p.weight, p.outputs, stride, tiling.rows, &maps.weight);
  if (!has_weight || !map_rows(p.x, p.tokens, p.x_stride, tiling.tokens, &maps.x)) return {};
  return maps;
}

// The weights or the tokens, as one block's producer sees them.
struct Operand {
  int first_row;  // in a panel
  int rows;
  kps::L2Policy policy;
  Sharers sharers;
};

// One thread copies every panel from where place(tile, column) says.
template <typename P, typename Place>
__device__ void Produce(const Call<typename P::T>& p, const kps::TensorMap& map, Ring ring,
                        Tiles<typename P::T> tiles, const Operand& operand, Place place) {
  kps::WaitForPriorKernel();
#pragma unroll 1
  for (; tiles.HasMore(); ++tiles) {
#pragma unroll 1
    for (int first = 0; first < p.panels; first += p.tiling.panels, ring.Advance()) {
      const int panels = min(p.tiling.panels, p.panels - first);
      const kps::Mbarrier filled = ring.WaitUntilEmpty();
      filled.ArriveAndExpect(panels * operand.rows * kPanelRowBytes);
      uint32_t to = ring.address() + operand.first_row * kPanelRowBytes;
#pragma unroll 1
      for (int i = first; i < first + panels; ++i, to += p.tiling.panel_bytes) {
        const kps::TilePlace at = place(*tiles, i * kPanelDepth);
        (P::kMayShare ? operand.sharers : Sharers{}).Copy(i, to, map, at, filled, operand.policy);
      }
    }
  }
}

template <typename P>
__device__ void ProduceWeights(const Call<typename P::T>& p, const kps::TensorMap& map,
                               const Ring& ring) {
  const bool is_gated = IsGated(p.activation);
  const auto place = [&](const Tile& tile, int column) {
    return kps::TilePlace{
        column, is_gated ? 0 : tile.first_output, {0, is_gated ? tile.first_output / 8 : 0, 0}};
  };
  const Tiles tiles(p, p.tiling);
  // The kernel ahead may yet write the weights, so they go no further than L2.
#pragma unroll 1
  for (int i = 0; i < p.tiling.early_panels && (*tiles).first_token == 0; ++i)
    kps::PrefetchTileToL2<typename P::Weights>(map, place(*tiles, i * kPanelDepth));
  // All who need a panel read it at about the same time.
  const kps::L2Policy policy(/*evicts_first=*/true);
  Produce<P>(p, map, ring, tiles,
             {0, p.tiling.rows, policy, Sharers::OfWeights(p.tiling.cluster, tiles.place())},
             place);
}

template <typename P>
__device__ void ProduceTokens(const Call<typename P::T>& p, const kps::TensorMap& map,
                              const Ring& ring) {
  map.Prefetch();
  const Tiles tiles(p, p.tiling);
  const bool is_one_wave = p.tiling.order.count() * p.tiling.cluster.size() <= gridDim.x;
  const kps::L2Policy policy(/*evicts_first=*/P::kMayShare && is_one_wave);
  Produce<P>(
      p, map, ring, tiles,
      {p.tiling.rows, p.tiling.tokens, policy, Sharers::OfTokens(p.tiling.cluster, tiles.place())},
      [](const Tile& tile, int column) { return kps::TilePlace{column, tile.first_token, {}}; });
}

template <typename P>
__device__ void SumTile(const Call<typename P::T>& p, Ring& ring, int group,
                        kps::Accumulator<P::kTokens>& sums) {
  // Where the tensor cores are the limit, they start on a stage before the last one is given back.
  constexpr bool kOverlapsStages = P::kTokens >= 64;
  sums = {};
  int before = -1;
#pragma unroll 1
  for (int first = 0; first < p.panels; first += p.tiling.panels, ring.Advance()) {
    int panels = min(p.tiling.panels, p.panels - first);
    kps::TileDescriptor<typename P::Weights> weights(ring.address() +
                                                     group * sizeof(typename P::Weights));
    kps::TileDescriptor<typename P::Tokens> tokens(ring.address() + p.tiling.rows * kPanelRowBytes);
    ring.WaitUntilFull();
#pragma unroll 1
    do {
      kps::BeginMultiplyTransposedAdd(sums, weights, tokens);
      weights.Move(p.tiling.panel_bytes);
      tokens.Move(p.tiling.panel_bytes);
    } while (--panels > 0);
    kps::FinishProduct<kOverlapsStages ? 1 : 0>(sums);
    if (!kOverlapsStages || before >= 0) ring.WarpRelease(kOverlapsStages ? before : ring.stage());
    before = ring.stage();
  }
  kps::FinishProduct(sums);
  if (kOverlapsStages) ring.WarpRelease(before);
}

template <typename P>
__device__ void Consume(const Call<typename P::T>& p, Ring ring, int warp,
                        Staging<typename P::T>* stagings) {
  using T = typename P::T;
  Tiles tiles(p, p.tiling);
  kps::WaitForPriorKernel();
#pragma unroll 1
  for (; tiles.HasMore(); ++tiles) {
    const Tile& tile = *tiles;
    const int upper = tile.first_output + warp * (IsGated(p.activation) ? 8 : 16);
    const Epilogue<T, P::kTokens> epilogue(p, tile, tile.first_token, upper, upper + 8);
    kps::Accumulator<P::kTokens> sums;
    if constexpr (P::kIsStaged) {
      const StagedStore<T, P::kTokens> store(p, tile, warp / 4, p.is_staged);
      SumTile<P>(p, ring, warp / 4, sums);
      epilogue.Activate(sums);
      if (p.is_staged) {
        store(sums, stagings[warp / 4]);
        continue;
      }
      epilogue.AddResiduals(sums);
    } else {
      kps::Accumulator<P::kTokens> residuals;
      epilogue.LoadResiduals(residuals);
      SumTile<P>(p, ring, 0, sums);
      epilogue.Activate(sums);
      epilogue.AddResiduals(sums, residuals);
    }
    epilogue.Store(sums);
  }
  // The other blocks still arrive on this one's barriers.
  if (P::kMayShare && p.tiling.cluster.size() > 1) kps::Team::SyncRelaxed();
}

// Code for any other architecture is empty, and tells the host so by its limit of one thread.
template <typename P>
__global__ __launch_bounds__(kps::kHasWgmma ? P::kThreads : 1,
                             1) void Linear(const __grid_constant__ Call<typename P::T> p,
                                            const __grid_constant__ Maps maps) {
  if constexpr (kps::kHasWgmma) {
    extern __shared__ __align__(1024) unsigned char shared_bytes[];
    auto* stagings = reinterpret_cast<Staging<typename P::T>*>(shared_bytes + kBarrierBytes);
    // Through shuffles, so that they are known to be uniform, and stay in registers.
    const uint32_t start = kps::WarpBroadcast(kps::SharedAddress(shared_bytes), 0);
    const int warp = kps::WarpBroadcast(kps::WarpId(), 0);
    const Ring ring(p.tiling, start,
                    start + kBarrierBytes + (P::kIsStaged ? P::kGroups * sizeof(*stagings) : 0));
    for (int stage = warp; stage < p.tiling.stages && kps::LaneId() == 0;
         stage += P::kThreads / kps::kWarpSize)
      ring.Init(stage, /*producer_arrivals=*/2, P::kConsumerWarps);
    if (warp == 1) kps::WarmArgument(p);
    __syncthreads();
    if (P::kMayShare && p.tiling.cluster.size() > 1) kps::Team::SyncRelaxed();

    if (warp < P::kConsumerWarps) {
      if constexpr (P::kGroups > 1) kps::GrowRegistersTo<P::kGroups == 2 ? 232 : 152>();
      Consume<P>(p, ring, warp, stagings);
    } else {
      if constexpr (P::kGroups > 1) kps::ShrinkRegistersTo<40>();
      if (kps::LaneId() != 0) return;
      if (warp == P::kConsumerWarps) ProduceWeights<P>(p, maps.weight, ring);
      if (warp == P::kConsumerWarps + 1) ProduceTokens<P>(p, maps.x, ring);
    }
  }
}

}  // namespace phi::linear::hopper
