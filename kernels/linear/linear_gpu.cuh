// The launches. Each dtype has a file that instantiates this, so that they build side by side.
#pragma once

#include "kernels/linear/hopper.cuh"
#include "kernels/linear/padded_rows.h"
#include "kernels/linear/portable.cuh"
#include "phi/core/launch.cuh"
#include "phi/funcs/for_range.h"

namespace phi::linear {

template <typename T, int kShape = 0>
void LaunchOnHopper(const GPUContext& ctx, const hopper::Call<T>& call, const Maps& maps) {
  using P = hopper::Plan<T, kShape>;
  const Tiling& t = call.tiling;
  if constexpr (kShape + 1 < hopper::kShapes.size()) {
    if (t.shape != kShape) return LaunchOnHopper<T, kShape + 1>(ctx, call, maps);
  }
  Launch<hopper::Linear<P>>(ctx, {t.blocks, P::kThreads, t.cluster.size(), t.shared_bytes}, call,
                            maps);
}

// False if the loaded code has no wgmma, or TMA cannot read the tensors.
template <typename T>
bool MultiplyOnHopper(const GPUContext& ctx, const Problem<T>& p) {
  if (p.depth == 0 || MaxBlockThreads<hopper::Linear<hopper::Plan<T, 0>>>(ctx) == 1) return false;
  const Sms sms{
      ctx.GetSMCount(),
      std::min(ctx.GetSMCount(), SmsInClusters<hopper::Linear<hopper::Plan<T, 0>>, 4>(ctx))};
  const Tiling tiling =
      hopper::ChooseTiling(p.tokens, p.outputs, p.depth, IsGated(p.activation), sms);
  const std::optional<Maps> maps = hopper::MapOperands(ctx.GetPlace().GetDeviceId(), p, tiling);
  if (!maps) return false;
  LaunchOnHopper<T>(ctx, {p, tiling, numeric::DivUp(p.depth, hopper::kPanelDepth), CanBeStaged(p)},
                    *maps);
  return true;
}

// With the largest tile that the tokens need, and that leaves at most half of the SMs idle.
template <typename T, int kShape = sizeof(T) == 2 ? 2 : 1>
void MultiplyPortably(const GPUContext& ctx, const Problem<T>& p) {
  using P = portable::Plan<T, kShape>;
  const TileOrder order(numeric::DivUp(p.outputs, IsGated(p.activation) ? P::kRows / 2 : P::kRows),
                        p.tokens, P::kTokens);
  if constexpr (kShape > 0) {
    if (p.tokens <= portable::kShapes[kShape - 1].tokens ||
        2 * int64_t{order.count()} < ctx.GetSMCount())
      return MultiplyPortably<T, kShape - 1>(ctx, p);
  }
  Launch<portable::Linear<P>>(
      ctx, {order.count(), P::kThreads, 1, P::kStages * sizeof(typename P::Stage)}, p, order);
}

template <typename T>
void Multiply(const GPUContext& ctx, const Problem<T>& given) {
  Problem<T> p = given;
  Allocator::AllocationPtr scratch;
  if constexpr (sizeof(T) == 2) {
    if (PaddedRows<T> padded(p); padded.bytes() > 0) {
      scratch = ctx.AllocScratch(padded.bytes());
      padded.PlaceAt(scratch->ptr(), &p);
      funcs::ForRange(ctx, padded.vectors())(padded);
    }
    if (MultiplyOnHopper(ctx, p)) return;
  }
  MultiplyPortably(ctx, p);
}

}  // namespace phi::linear
