// The kernel of quant_linear and grouped_linear, for every card. Like linear's on Hopper, each SM
// has one block, which takes tiles in turn through a ring.
//
//   4 producer warps            a panel                    up to 16 consumer warps, in crews
//
//   TMA, or cp.async ------->  | up to 256 rows of codes | --> widen, in registers
//   TMA, or cp.async ------->  | 8 to 256 tokens         | --> wgmma or mma.sync, a span at a time
//                                scales, from L2 ------------> sums += scale * span; the epilogue
//
//   problem.h            What is computed; cpu.cc has it for the CPU, and operands.h the checks.
//   tiling.h             The tiles, the slices of K, and the layout of shared memory.
//   producers.cuh        They fill the ring, and panels.cuh is the consumers' way through it.
//   widened_product.cuh  The main loop for 16-bit tokens, with codes.cuh and slice_sums.cuh.
//   direct_product.cuh   Those for plain weights, and for e4m3 on both sides.
//   span_scales.cuh      The scales, for both.
//   experts.cuh          The table from which blocks find an expert's tiles.
//   launch.cuh           The tensor maps and the launch.
#pragma once

#include "kernels/linear/general/direct_product.cuh"
#include "kernels/linear/general/experts.cuh"
#include "kernels/linear/general/producers.cuh"
#include "kernels/linear/general/widened_product.cuh"
#include "kernels/linear/staged_store.cuh"
#include "phi/primitives/team.cuh"

namespace phi::linear::general {

template <typename P>
__device__ __forceinline__ void Consume(const Call<typename P::T>& p, uint32_t shared, Ring ring,
                                        Tiles<typename P::T> tiles, int consumer) {
  using T = typename P::T;
  const Tiling& t = p.tiling;
  const int crew =
      P::kMethod == Method::kWidened ? kps::WarpBroadcast(consumer / t.crew_warps, 0) : 0;
  const int warp = consumer - crew * t.crew_warps;
  // With registers to spare, the bias and the residual are on their way during the main loop.
  constexpr bool kLoadsFirst = P::kTokens <= (P::kMethod == Method::kWidened ? 16 : 64);
  Panels<P> panels(p, ring, crew);
  const auto sum = [&](const Tile& tile, typename P::Sums& sums) {
    if constexpr (P::kMethod == Method::kPlain) {
      SumPlain(t, kps::WarpBroadcast(tile.end_token - tile.first_token, 0), panels, warp, sums);
    } else if constexpr (P::kMethod == Method::kE4m3) {
      E4m3Product<P>(p, tile, warp).Sum(panels, sums);
    } else if (p.format == Format::kInt4) {
      WidenedProduct<P, Format::kInt4>(p, tile, warp).Sum(panels, shared, crew, sums);
    } else if (p.format == Format::kInt8) {
      WidenedProduct<P, Format::kInt8>(p, tile, warp).Sum(panels, shared, crew, sums);
    } else {
      WidenedProduct<P, Format::kE4m3>(p, tile, warp).Sum(panels, shared, crew, sums);
    }
  };
  kps::WaitForPriorKernel();
#pragma unroll 1
  for (; tiles.HasMore(); ++tiles) {
    const Tile& tile = *tiles;
    typename P::Sums sums;
    if constexpr (!kLoadsFirst) sum(tile, sums);
    const int upper = OutputOf(p, tile, 16 * warp);
    const Epilogue<T, P::kTokens> epilogue(p, tile, tile.first_token, upper, upper + 8);
    if constexpr (kLoadsFirst) {
      typename P::Sums residuals;
      if (crew == 0) epilogue.LoadResiduals(residuals);
      sum(tile, sums);
      if (crew > 0) continue;
      epilogue.Activate(sums);
      epilogue.AddResiduals(sums, residuals);
    } else if (crew > 0) {
      continue;
    } else if constexpr (P::kTokens >= kStagedTokens) {
      const int group = warp / 4;
      const StagedStore<T, P::kTokens> store(p, tile, group, p.is_staged);
      epilogue.Activate(sums);
      if (p.is_staged) {
        // It takes the place of the warpgroup's slice sums, if there are any.
        const int bytes = t.slices > 1 ? sizeof(sums) * kps::kWarpgroupSize : sizeof(Staging<T>);
        if (t.slices > 1) kps::SyncWarpgroup(1 + group);
        store(sums, SharedAt<Staging<T>>(shared + t.sums_at + group * bytes));
        if (t.slices > 1) kps::SyncWarpgroup(1 + group);
        continue;
      }
      epilogue.AddResiduals(sums);
    } else {
      epilogue.Activate(sums);
      epilogue.AddResiduals(sums);
    }
    epilogue.Store(sums);
  }
  // The other blocks still arrive on this one's barriers.
  if (P::kMayShare && t.cluster.size() > 1) kps::Team::SyncRelaxed();
}

// Where a shape does not exist, its code is empty, and tells the host so by its limit of one
// thread.
template <typename P>
__global__ __launch_bounds__(P::kExists ? (kProducerWarps + P::kMostWarps) * kps::kWarpSize : 1,
                             1) void Product(const __grid_constant__ Call<typename P::T> p,
                                             const __grid_constant__ Maps maps) {
  if constexpr (P::kExists) {
    extern __shared__ __align__(1024) unsigned char shared_bytes[];
    kps::WarmArgument(p);
    const Tiling& t = p.tiling;
    // Through shuffles, so that they are known to be uniform, and stay in registers.
    const uint32_t shared = kps::WarpBroadcast(kps::SharedAddress(shared_bytes), 0);
    const int warp = kps::WarpBroadcast(kps::WarpId(), 0), consumer = warp - kProducerWarps;
    const Ring ring(t, shared, shared + t.ring_at);
    if (const int stage = static_cast<int>(threadIdx.x) - 64; stage >= 0 && stage < t.stages)
      ring.Init(stage, p.TmaThreads() + (p.HasCopiers() ? kCopierArrivals : 0), t.warps());
    if constexpr (kps::kHasWgmma) {
      if (threadIdx.x == 0 && p.of_weights.boxes > 0) maps.weight.Prefetch();
      if (threadIdx.x == 0 && p.of_tokens.boxes > 0) maps.x.Prefetch();
    }
    __syncthreads();
    if (P::kMayShare && t.cluster.size() > 1) kps::Team::SyncRelaxed();
    // With experts, this waits for the kernel ahead. Otherwise each role does, as late as it can.
    const ExpertTable table = p.experts.count > 0 ? MakeExpertTable(p, shared) : ExpertTable{};

    if (consumer >= 0) {
      if constexpr (P::kTradesRegisters) kps::GrowRegistersTo<P::kConsumerRegisters>();
      if (table.experts > 0) {
        ClearRowsFrom(p, table.first_rows[table.experts], blockIdx.x * t.warps() + consumer,
                      gridDim.x * t.warps());
      }
      Consume<P>(p, shared, ring, {p, t, table}, consumer);
    } else {
      if constexpr (P::kTradesRegisters) kps::ShrinkRegistersTo<P::kProducerRegisters>();
      const Tiles tiles(p, t, table);
      if (warp >= kTmaWarps) {
        if (kps::kHasWgmma && consumer == -1 && table.experts == 0) PrefetchFirstTile(p, *tiles);
        if (p.HasCopiers()) Copier<P>(p, shared).Run(ring, tiles);
      } else if constexpr (kps::kHasWgmma) {
        if (kps::LaneId() == 0) ProduceWithTma<P>(p, maps, /*is_weight=*/warp == 0, ring, tiles);
      }
    }
  }
}

}  // namespace phi::linear::general
