#include "tests/kernels/moe/reference.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace phi::test {

Integers RandomIds(int64_t count, int experts, double skew) {
  std::mt19937_64 random(count + experts);
  Integers ids(count);
  for (int64_t& id : ids) {
    id = std::bernoulli_distribution(skew)(random)
             ? experts - 1
             : std::uniform_int_distribution(-1, experts + experts / 16)(random);
  }
  return ids;
}

Sorted::Sorted(const Integers& ids, const Integers& quotas)
    : counts(quotas.size()), offsets(1), ranks(ids.size(), -1), survivors(ids.size(), -1) {
  Integers slots(ids.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::sort(slots.begin(), slots.end(),
            [&](auto a, auto b) { return std::pair(ids[a], a) < std::pair(ids[b], b); });
  for (const int64_t slot : slots) {
    const int64_t id = ids[slot];
    if (id < 0 || id >= static_cast<int64_t>(quotas.size()) || counts[id] >= quotas[id]) continue;
    ++counts[id];
    ranks[slot] = static_cast<int64_t>(positions.size());
    survivors[slot] = id;
    positions.push_back(slot);
  }
  std::partial_sum(counts.begin(), counts.end(), std::back_inserter(offsets));
  positions.resize(ids.size(), -1);
}

}  // namespace phi::test
