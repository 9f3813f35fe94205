// Routing by a stable sort.
#pragma once

#include "tests/support/integers.h"

namespace phi::test {

// Seeded ids, of which a few are out of range, and a share `skew` name the last expert.
Integers RandomIds(int64_t count, int experts, double skew = 0);

struct Sorted {
  // Expert e keeps at most quotas[e] slots.
  Sorted(const Integers& ids, const Integers& quotas);
  Sorted(const Integers& ids, int experts, int64_t capacity = INT64_MAX)
      : Sorted(ids, Integers(experts, capacity)) {}

  Integers ends() const { return {offsets.begin() + 1, offsets.end()}; }
  Integers kept_slots() const { return {positions.begin(), positions.begin() + offsets.back()}; }

  Integers counts, offsets, positions, ranks, survivors;
};

}  // namespace phi::test
