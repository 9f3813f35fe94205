#include "tests/kernels/sampling/logits_reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace phi::test {
namespace {

Row Normalised(Row weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

// The probabilities after the temperature and the top-k.
Row TopKSoftmax(const Row& logits, const Request& request) {
  std::vector<int> ranking = Ranking(logits);
  if (request.temperature <= 0) ranking.resize(1);
  if (request.top_k > 0) ranking.resize(std::min<size_t>(ranking.size(), request.top_k));
  Row weights(logits.size());
  for (const int index : ranking) {
    const double gap = logits[index] - logits[ranking[0]];
    if (gap > -INFINITY) weights[index] = gap == 0 ? 1 : std::exp(gap / request.temperature);
  }
  return Normalised(weights);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Request& request) {
  return out << "temperature " << request.temperature << ", top_k " << request.top_k << ", top_p "
             << request.top_p << ", min_p " << request.min_p;
}

Row Chances(const Row& logits, const Request& request) {
  const Row softmax = TopKSoftmax(logits, request);
  const std::vector<int> ranking = Ranking(logits);
  const double top = softmax[ranking[0]];
  Row kept(logits.size());
  double ahead = 0;
  for (const int index : ranking) {
    const bool is_in_nucleus = request.top_p >= 1 || ahead < request.top_p;
    if (ahead == 0 || (is_in_nucleus && softmax[index] >= request.min_p * top))
      kept[index] = softmax[index];
    ahead += softmax[index];
  }
  return Normalised(kept);
}

bool IsBorderline(const Row& logits, const Request& request) {
  Request looser = request, tighter = request;
  if (request.top_p < 1) {
    looser.top_p += 2e-6F;
    tighter.top_p -= 2e-6F;
  }
  return Chances(logits, looser) != Chances(logits, tighter);
}

int FollowLogitsProcedure(const Row& logits, const Request& request, int64_t seed) {
  const Row softmax = TopKSoftmax(logits, request);
  const double top = *std::max_element(softmax.begin(), softmax.end());
  return FollowProcedure(softmax, {request.top_p, false, request.min_p * top}, seed).id;
}

Row LogSoftmax(const Row& logits) {
  Row result = TopKSoftmax(logits, {});
  for (double& value : result) value = std::log(value);
  return result;
}

Row Penalized(Row logits, const std::vector<int64_t>& history, size_t prompt_length,
              const Penalty& penalty) {
  std::vector<int> in_all(logits.size()), in_output(logits.size());
  for (size_t i = 0; i < history.size(); ++i) {
    if (static_cast<size_t>(history[i]) >= logits.size()) continue;
    ++in_all[history[i]];
    in_output[history[i]] += i >= prompt_length ? 1 : 0;
  }
  for (size_t id = 0; id < logits.size(); ++id) {
    auto logit = static_cast<float>(logits[id]);
    if (in_all[id] > 0) logit = logit > 0 ? logit / penalty.repetition : logit * penalty.repetition;
    if (in_output[id] > 0)
      logit -= static_cast<float>(penalty.presence + double{penalty.frequency} * in_output[id]);
    logits[id] = logit;
  }
  return logits;
}

}  // namespace phi::test
