#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/moe/gate.h"

namespace phi::moe {
namespace {

// The places of the `count` largest keys, best first, with ties to the lowest.
std::vector<int> Best(const uint32_t* keys, int size, int count) {
  std::vector<int> places(size);
  std::iota(places.begin(), places.end(), 0);
  std::partial_sort(places.begin(), places.begin() + count, places.end(),
                    [&](int a, int b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });
  places.resize(count);
  return places;
}

// It sorts each group's scores.
void DropWeakGroups(int groups, int top_groups, std::vector<float>& biased,
                    std::vector<uint32_t>& keys) {
  const auto size = static_cast<ptrdiff_t>(keys.size()) / groups;
  std::vector<uint32_t> strengths;
  for (auto first = biased.begin(); first != biased.end(); first += size) {
    std::partial_sort(first, first + 2, first + size, std::greater<>());
    strengths.push_back(kps::OrderKey(first[0] + first[1]));
  }
  const std::vector<int> order = Best(strengths.data(), groups, groups);
  for (int i = top_groups; i < groups; ++i) std::fill_n(keys.begin() + order[i] * size, size, 0);
}

}  // namespace

template <typename T>
void Choose(const CPUContext& /*ctx*/, const Gate<T>& g) {
  std::vector<float> scores(g.experts), biased(g.experts);
  std::vector<uint32_t> keys(g.experts);
  for (int64_t token = 0; token < g.tokens; ++token) {
    float largest = -INFINITY;
    for (int e = 0; e < g.experts; ++e) largest = std::max(largest, g.Logit(token, e));
    double total = 0;
    for (int e = 0; e < g.experts; ++e) total += std::exp(g.Logit(token, e) - largest);
    for (int e = 0; e < g.experts; ++e) {
      scores[e] = g.Score(g.Logit(token, e), largest, static_cast<float>(total));
      biased[e] = scores[e] + g.Bias(e);
      keys[e] = g.Key(g.Logit(token, e), biased[e]);
    }
    if (std::any_of(biased.begin(), biased.end(), [](float score) { return std::isnan(score); })) {
      for (int place = 0; place < g.top_k; ++place) g.WriteFault(token, place);
      continue;
    }
    if (g.top_groups < g.groups) DropWeakGroups(g.groups, g.top_groups, biased, keys);
    const std::vector<int> ids = Best(keys.data(), g.experts, g.top_k);
    float chosen_total = 0;
    for (const int id : ids) chosen_total += scores[id];
    for (int place = 0; place < g.top_k; ++place)
      g.Write(token, place, ids[place], g.Weight(scores[ids[place]], chosen_total));
  }
}

template void Choose(const CPUContext&, const Gate<float>&);
template void Choose(const CPUContext&, const Gate<float16>&);
template void Choose(const CPUContext&, const Gate<bfloat16>&);

}  // namespace phi::moe
