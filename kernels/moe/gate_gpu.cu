// A warp takes a token, and lane l holds experts l, l + 32 and so on. Each choice is two warp-wide
// integer reductions: the largest key, and the lowest expert that has it.
#include "kernels/moe/gate.h"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/functors.h"
#include "phi/primitives/warp.cuh"

namespace phi::moe {
namespace {

constexpr int kWarps = 4;

__device__ int ExpertOf(int i) { return i * kps::kWarpSize + kps::LaneId(); }

// A group's strength is the sum of its two best scores. Keys of 0 are never chosen.
template <typename T, int kEach>
__device__ void DropWeakGroups(const Gate<T>& g, const float (&biased)[kEach],
                               uint32_t (&keys)[kEach]) {
  const int size = g.experts / g.groups;
  const auto is_in = [&](int i, int group) {
    return static_cast<unsigned>(ExpertOf(i) - group * size) < static_cast<unsigned>(size);
  };
  uint32_t own_strength = 0;  // of the group with the lane's number
  for (int group = 0; group < g.groups; ++group) {
    float first = -INFINITY, second = -INFINITY;
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      const float score = is_in(i, group) ? biased[i] : -INFINITY;
      second = fmaxf(second, fminf(first, score));
      first = fmaxf(first, score);
    }
    const float best = kps::WarpMax(first);
    const bool has_best = kps::LaneId() == __ffs(kps::WarpBallot(first == best)) - 1;
    const float strength = best + kps::WarpMax(has_best ? second : first);
    if (kps::LaneId() == group) own_strength = kps::OrderKey(strength);
  }
  for (int group = 0; group < g.groups; ++group) {
    const uint32_t strength = kps::WarpBroadcast(own_strength, group);
    const bool is_ahead =
        own_strength > strength || (own_strength == strength && kps::LaneId() < group);
    if (__popc(kps::WarpBallot(is_ahead)) < g.top_groups) continue;
#pragma unroll
    for (int i = 0; i < kEach; ++i) keys[i] = is_in(i, group) ? 0 : keys[i];
  }
}

// Lane j gets the expert with the jth largest key.
template <int kEach>
__device__ int TakeBest(uint32_t (&keys)[kEach], int count) {
  int own = 0;
  for (int place = 0; place < count; ++place) {
    uint32_t key = keys[0];
    int expert = ExpertOf(0);
#pragma unroll
    for (int i = 1; i < kEach; ++i) {
      expert = keys[i] > key ? ExpertOf(i) : expert;
      key = max(key, keys[i]);
    }
    const bool is_best = key == kps::WarpMax(key);
    const auto chosen =
        static_cast<int>(~kps::WarpMax(is_best ? ~static_cast<uint32_t>(expert) : 0));
    if (kps::LaneId() == place) own = chosen;
#pragma unroll
    for (int i = 0; i < kEach; ++i) keys[i] = ExpertOf(i) == chosen ? 0 : keys[i];
  }
  return own;
}

template <typename T, int kEach>
__global__ __launch_bounds__(kWarps* kps::kWarpSize) void ChooseExperts(
    const __grid_constant__ Gate<T> g) {
  const int64_t token = int64_t{blockIdx.x} * kWarps + kps::WarpId();
  const auto sum = [](float value) { return kps::WarpReduce(value, kps::AddFunctor<float>()); };
  kps::WarmArgument(g);
  kps::WaitForPriorKernel();
  if (token >= g.tokens) return;

  float logits[kEach], biased[kEach], largest = -INFINITY, total = 0;
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    const int expert = min(ExpertOf(i), g.experts - 1);
    logits[i] = g.Logit(token, expert);
    biased[i] = g.Bias(expert);
  }
  if (!g.is_sigmoid) {
#pragma unroll
    for (const float logit : logits) largest = fmaxf(largest, logit);
    largest = kps::WarpMax(largest);
#pragma unroll
    for (int i = 0; i < kEach; ++i)
      total += ExpertOf(i) < g.experts ? expf(logits[i] - largest) : 0;
    total = sum(total);
  }
  const bool has_groups = g.top_groups < g.groups,
             chooses_by_score = has_groups || g.bias != nullptr;
  bool has_nan = isnan(total);
  uint32_t keys[kEach];
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    if (chooses_by_score) biased[i] += g.Score(logits[i], largest, total);
    has_nan |= isnan(logits[i]) || isnan(biased[i]);
    keys[i] = ExpertOf(i) < g.experts ? g.Key(logits[i], biased[i]) : 0;
  }
  const int place = kps::LaneId();
  if (kps::WarpBallot(has_nan) != 0) {
    if (place < g.top_k) g.WriteFault(token, place);
    return;
  }

  if (has_groups) DropWeakGroups(g, biased, keys);
  const int id = TakeBest(keys, g.top_k);
  const float score = place < g.top_k ? g.Score(g.Logit(token, id), largest, total) : 0;
  const float chosen_total = sum(score);
  if (place < g.top_k) g.Write(token, place, id, g.Weight(score, chosen_total));
}

template <typename T, int kEach = 1>
void ChooseWithFewestRegisters(const GPUContext& ctx, const Gate<T>& g) {
  if constexpr (kEach * kps::kWarpSize < kMostGateExperts) {
    if (g.experts > kEach * kps::kWarpSize)
      return ChooseWithFewestRegisters<T, kEach == 1 ? 4 : 2 * kEach>(ctx, g);
  }
  Launch<ChooseExperts<T, kEach>>(ctx, {numeric::DivUp(g.tokens, kWarps), kWarps * kps::kWarpSize},
                                  g);
}

}  // namespace

template <typename T>
void Choose(const GPUContext& ctx, const Gate<T>& gate) {
  ChooseWithFewestRegisters(ctx, gate);
}

template void Choose(const GPUContext&, const Gate<float>&);
template void Choose(const GPUContext&, const Gate<float16>&);
template void Choose(const GPUContext&, const Gate<bfloat16>&);

}  // namespace phi::moe
