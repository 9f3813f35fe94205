// sample_logits on the GPU: one launch, with a team of blocks for each row. The first pass reads
// the row from memory, and any later one mostly from L2.
#include "kernels/sampling/common/team_launch.cuh"
#include "kernels/sampling/common/team_randomness.cuh"
#include "kernels/sampling/logits/list_pool.cuh"
#include "kernels/sampling/logits/mass_pass.cuh"
#include "kernels/sampling/logits/sample_logits_call.h"
#include "kernels/sampling/passes/top_k_list.cuh"
#include "kernels/sampling/small/warp_launch.cuh"
#include "kernels/sampling/small/warp_pool.cuh"

namespace phi::sampling {
namespace {

template <typename T, typename Mask>
__global__ __maxnreg__(tuning::kLogits.registers) void SampleLogitRows(
    const __grid_constant__ LogitsCall<T> call, const Spans spans) {
  using Values = kps::VectorRow<T, Mask>;
  __shared__ TeamRowStorage row_storage;
  __shared__ PassStorage storage;
  __shared__ TeamRandomness randomness;

  const int64_t index = kps::Team::id();
  TeamRow row(row_storage, ValuesOf(call.x, index, call.template MaskOf<Mask>(index)), spans);
  const RowPasses<Values> passes{row, storage};
  TopKBound::Prepare(storage.bound);
  kps::WarmArgument(call);
  row.Start();
  const LogitRule rule = call.RuleOf(index);
  randomness.Send(row.team, call, index);

  // 1. Find the best logit.
  const bool is_greedy = rule.KeepsOnlyTheBest();
  const int k = is_greedy ? 0 : rule.top_k;
  const Maxima maxima = FindMaxima(passes, k, TeamRandomness::kMessages);
  const float best = maxima.best;
  if (!rule.IsUsable() || !(best > -INFINITY)) {
    if (row.is_leader()) call.WriteUnusable(index);
    return;
  }

  // 2. List the top k. A greedy row lists nothing, and makes this pass only for its log-softmax.
  LogSoftmax log_softmax{call.logprobs != nullptr, maxima.best_unmasked};
  const bool draws = !is_greedy && best < INFINITY;
  TopKList<Values> top(passes, maxima, draws ? k : 0, rule.MasslessCut(best).value);
  if (draws ? k > 0 : log_softmax.needs_total()) top.Collect(&log_softmax);

  // 3. Draw: in one block from a short list, or else in the whole team from each span's mass.
  const LogitWeights weights = rule.Weights(best);
  Token token;
  if (!draws) {
    if (row.team.rank() != 0) return;
    token = row.BestIn(maxima.best_span);
  } else if (top.has_all_before_cut() && min(k, top.count()) <= blockDim.x) {
    top.Join(1);
    if (row.team.rank() != 0) return;
    const auto [keys, length] = top.Shorten();
    ListPool pool(row.block, keys, length, k, weights);
    token = DrawFromLogits(pool, top.cut(), rule, best, randomness.BitsFor());
  } else {
    if (top.has_more_than_top_k()) {
      top.Join(row.team.size());
      top.CutToK();
    }
    if (k > 0) {
      ShareMassesBefore(passes, maxima, weights, top.cut());
    } else {
      ShareMasses(passes, maxima, weights, &log_softmax);
    }
    TeamPool pool(row, storage.rereads, weights, top.cut());
    token = DrawFromLogits(pool, top.cut(), rule, best, randomness.BitsFor());
  }
  if (row.is_leader())
    call.Write(index, token.index, log_softmax.is_wanted ? log_softmax(token.value) : 0);
}

// The same steps, for a warp that holds the row.
template <typename T>
__global__ __launch_bounds__(kWarpRowThreads) void SampleShortLogitRows(const LogitsCall<T> call) {
  kps::WaitForPriorKernel();
  const kps::RandomStream stream = kps::BlockOpenStream(call.random);
  ForEachWarpRow(call.x, [&](const WarpRow& row, int64_t index) {
    const LogitRule rule = call.RuleOf(index);
    float best = row.Max();
    const LogSoftmax log_softmax = row.LogSoftmaxOf(call.logprobs != nullptr, best);
    if (call.allowed != nullptr) {
      row.Hide(call.template MaskOf<kps::BitMask>(index));
      best = row.Max();
    }
    if (!rule.IsUsable() || !(best > -INFINITY)) {
      if (kps::LaneId() == 0) call.WriteUnusable(index);
      return;
    }

    Token token;
    if (rule.KeepsOnlyTheBest() || best == INFINITY) {
      token = row.Best();
    } else {
      Token cut = rule.MasslessCut(best);
      if (rule.top_k > 0) cut = row.TopKCut(rule.top_k, cut, best);
      WarpPool pool(row, rule.Weights(best), cut);
      token = DrawFromLogits(pool, cut, rule, best, WarpBitsFor(call.RandomnessOf(index, stream)));
    }
    if (kps::LaneId() == 0)
      call.Write(index, token.index, log_softmax.is_wanted ? log_softmax(token.value) : 0);
  });
}

}  // namespace

template <typename T>
void SampleRows(const GPUContext& ctx, const LogitsCall<T>& call) {
  constexpr const char* kOp = "sample_logits";
  if (SuitsWarps(ctx, call.x)) return LaunchWarps<SampleShortLogitRows<T>>(ctx, kOp, call);
  if (call.allowed != nullptr)
    return LaunchTeams<SampleLogitRows<T, kps::BitMask>, tuning::kLogits>(ctx, kOp, call);
  LaunchTeams<SampleLogitRows<T, kps::NoMask>, tuning::kLogits>(ctx, kOp, call);
}

template void SampleRows(const GPUContext&, const LogitsCall<float>&);
template void SampleRows(const GPUContext&, const LogitsCall<float16>&);
template void SampleRows(const GPUContext&, const LogitsCall<bfloat16>&);

}  // namespace phi::sampling
