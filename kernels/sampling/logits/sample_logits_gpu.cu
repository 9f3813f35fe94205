// One launch, with a team of blocks for each row. A first pass finds the row's maximum, on which
// all weights depend. A second, from L2, either weighs the row for a TeamPool or, for a top-k,
// lists the few tokens that can matter. One block finishes with those or, if k is too large for
// that, they give the cut of a TeamPool.
#include "kernels/sampling/common/team_launch.cuh"
#include "kernels/sampling/common/team_randomness.cuh"
#include "kernels/sampling/logits/list_pool.cuh"
#include "kernels/sampling/logits/passes.cuh"
#include "kernels/sampling/logits/sample_logits_call.h"

namespace phi::sampling {
namespace {

struct Gathered {
  Token cut;
  int count;  // of the tokens that precede it
};

// Finds a cut that the top k precede, among few enough tokens to list or else alone. The first try,
// at `floor`, is nearly always right for a k of up to 1000. Bisection does the rest.
template <typename T>
__device__ Gathered GatherTopK(TeamLogits<T>& logits, int k, Token floor, float best,
                               bool normalises) {
  uint64_t many = floor.Key(), few = Token{best, 0}.Key();
  uint64_t key = many;
  for (int step = 0;; ++step) {
    const Token cut = Token::CutAt(key);
    const int count = logits.Gather(cut, normalises && step == 0);
    if (count <= max(k, TeamLogits<T>::kMostListed) && (count >= k || step == 0))
      return {cut, count};
    (count > k ? many : few) = key;
    if (few - many <= 1) return {cut, count};  // only if the row changed during the call
    // Halving the values is quicker at first, since half of all keys lie between -2 and 2.
    key =
        Token::LastWithValue(Token::FromKey(many).value / 2 + Token::FromKey(few).value / 2).Key();
    if (step >= 16 || key <= many || key >= few) key = many + (few - many) / 2;
  }
}

// 80 registers hold a tile without spilling it, and leave room for three blocks of 256 on an SM.
template <typename T>
__global__ __maxnreg__(80) void SampleLogitRows(const LogitsCall<T> call, const Spans spans) {
  __shared__ TeamRowStorage row_storage;
  __shared__ typename TeamLogits<T>::Storage storage;
  __shared__ TeamRandomness randomness;

  const int64_t index = kps::Team::id();
  TeamRow<T> row(row_storage, call.x[index], call.x.vocabulary, spans);
  TeamLogits<T> logits(row, storage);
  row.Start();
  const LogitRule rule = call.RuleOf(index);
  randomness.Send(row.team, call, index);
  const bool is_greedy = rule.KeepsOnlyTheBest();
  const int k = !is_greedy && rule.HasTopK(call.x.vocabulary) ? rule.top_k : 0;
  const auto [best, best_span, floor] = logits.Scan(k, TeamRandomness::kMessages);
  if (!rule.IsUsable() || !(best > -INFINITY)) {
    if (row.is_leader()) call.WriteUnusable(index);
    return;
  }

  const bool normalises = call.logprobs != nullptr && best < INFINITY;
  const bool draws = !is_greedy && best < INFINITY;
  Gathered top{rule.MasslessCut(best), INT_MAX};
  if (draws ? k > 0 : normalises) {
    top.cut.value = draws ? fmaxf(top.cut.value, floor) : INFINITY;
    top = GatherTopK(logits, k, top.cut, best, normalises);
  }

  const LogitWeights weights = rule.Weights(best);
  const bool is_listed = top.count <= TeamLogits<T>::kMostListed;
  Token token;
  if (!draws) {
    if (row.team.rank() != 0) return;
    token = row.BestIn(best_span);
  } else if (is_listed && min(k, top.count) <= blockDim.x) {
    logits.JoinLists(1);
    if (row.team.rank() != 0) return;
    const auto [keys, length] = logits.ShortlistOfBest(k, top.cut, top.count);
    ListPool pool(row.block, keys, length, k, weights);
    token = DrawFromLogits(pool, top.cut, rule, best, randomness.BitsFor());
  } else {
    if (is_listed && top.count > k) {
      logits.JoinLists(row.team.size());
      top.cut = logits.CutOfBest(k, top.cut);
    }
    if (k > 0) {
      logits.WeighBefore(weights, top.cut);
    } else {
      logits.Weigh(weights, normalises);
    }
    TeamPool pool(row, storage.pool, weights, top.cut);
    token = DrawFromLogits(pool, top.cut, rule, best, randomness.BitsFor());
  }
  if (row.is_leader())
    call.Write(index, token.index, normalises ? logits.LogSoftmax(token.value) : 0);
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
