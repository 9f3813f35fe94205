// Routing by a stable sort.
#pragma once

#include <vector>

#include "phi/phi.h"

namespace phi::test {

using Integers = std::vector<int64_t>;

// Of a host tensor, and back, with every bit of an int64.
Integers AsIntegers(const DenseTensor& tensor);
DenseTensor IntegerTensor(DataType dtype, const DDim& dims, const Integers& values);
inline DenseTensor IntegerTensor(DataType dtype, const Integers& values) {
  return IntegerTensor(dtype, {static_cast<int64_t>(values.size())}, values);
}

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

// Along `axis` of a tensor of this shape, wrapping around in `dtype`.
Integers RunningSums(const Integers& x, DataType dtype, const DDim& dims, int axis, bool exclusive,
                     bool reverse);

}  // namespace phi::test
