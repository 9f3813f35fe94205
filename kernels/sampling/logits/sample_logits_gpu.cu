// sample_logits on the GPU: one launch, with a team of blocks for each row. The first pass reads
// the row from memory, and any later one mostly from L2.
#include "kernels/sampling/common/team_launch.cuh"
#include "kernels/sampling/common/team_randomness.cuh"
#include "kernels/sampling/logits/list_pool.cuh"
#include "kernels/sampling/logits/mass_pass.cuh"
#include "kernels/sampling/logits/sample_logits_call.h"
#include "kernels/sampling/logits/top_k_list.cuh"

namespace phi::sampling {
namespace {

template <typename T>
__global__ __maxnreg__(tuning::kRegisters) void SampleLogitRows(const LogitsCall<T> call,
                                                                const Spans spans) {
  __shared__ TeamRowStorage row_storage;
  __shared__ LogitStorage storage;
  __shared__ TeamRandomness randomness;

  const int64_t index = kps::Team::id();
  TeamRow<T> row(row_storage, call.x[index], call.x.vocabulary, spans);
  const LogitRow<T> logits{row, storage};
  TopKBound::Prepare(storage.bound);
  row.Start();
  const LogitRule rule = call.RuleOf(index);
  randomness.Send(row.team, call, index);

  // 1. Find the best logit.
  const bool is_greedy = rule.KeepsOnlyTheBest();
  const int k = !is_greedy && rule.HasTopK(call.x.vocabulary) ? rule.top_k : 0;
  const Maxima maxima = FindMaxima(logits, k, TeamRandomness::kMessages);
  const float best = maxima.best;
  if (!rule.IsUsable() || !(best > -INFINITY)) {
    if (row.is_leader()) call.WriteUnusable(index);
    return;
  }

  // 2. List the top k. A greedy row lists nothing, and makes this pass only for its log-softmax.
  LogSoftmax log_softmax{call.logprobs != nullptr && best < INFINITY, best};
  const bool draws = !is_greedy && best < INFINITY;
  TopKList<T> top(logits, maxima, k, rule.MasslessCut(best));
  if (draws ? k > 0 : log_softmax.is_wanted)
    top.Collect(draws ? fmaxf(top.cut().value, maxima.top_k_bound) : INFINITY, &log_softmax);

  // 3. Draw: in one block from a short list, or else in the whole team from each span's mass.
  const LogitWeights weights = rule.Weights(best);
  Token token;
  if (!draws) {
    if (row.team.rank() != 0) return;
    token = row.BestIn(maxima.best_span);
  } else if (top.has_them_all() && min(k, top.count()) <= blockDim.x) {
    top.Join(1);
    if (row.team.rank() != 0) return;
    const auto [keys, length] = top.Shorten();
    ListPool pool(row.block, keys, length, k, weights);
    token = DrawFromLogits(pool, top.cut(), rule, best, randomness.BitsFor());
  } else {
    if (top.has_them_all() && top.count() > k) {
      top.Join(row.team.size());
      top.CutToK();
    }
    if (k > 0) {
      ShareMassesBefore(logits, maxima, weights, top.cut());
    } else {
      ShareMasses(logits, maxima, weights, &log_softmax);
    }
    TeamPool pool(row, storage.pool, weights, top.cut());
    token = DrawFromLogits(pool, top.cut(), rule, best, randomness.BitsFor());
  }
  if (row.is_leader())
    call.Write(index, token.index, log_softmax.is_wanted ? log_softmax(token.value) : 0);
}

}  // namespace

template <typename T>
void SampleRows(const GPUContext& ctx, const LogitsCall<T>& call) {
  LaunchTeams<SampleLogitRows<T>>(ctx, "sample_logits", call, /*passes=*/2);
}

template void SampleRows(const GPUContext&, const LogitsCall<float>&);
template void SampleRows(const GPUContext&, const LogitsCall<float16>&);
template void SampleRows(const GPUContext&, const LogitsCall<bfloat16>&);

}  // namespace phi::sampling
