#include "tests/kernels/moe/reference.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/tensors.h"

namespace phi::test {

Integers AsIntegers(const DenseTensor& tensor) {
  if (tensor.dtype() == DataType::INT64) return Download<int64_t>(CPUContext(), tensor);
  return {tensor.data<int32_t>(), tensor.data<int32_t>() + tensor.numel()};
}

DenseTensor IntegerTensor(DataType dtype, const DDim& dims, const Integers& values) {
  if (dtype == DataType::INT64) return HostTensor(dims, values);
  return HostTensor(dims, std::vector<int32_t>(values.begin(), values.end()));
}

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

Integers RunningSums(const Integers& x, DataType dtype, const DDim& dims, int axis, bool exclusive,
                     bool reverse) {
  const auto count = static_cast<int64_t>(x.size());
  const int64_t step = stride(dims)[axis];
  Integers sums(count);
  for (int64_t done = 0; done < count; ++done) {
    const int64_t i = reverse ? count - 1 - done : done;
    const int64_t previous = reverse ? i + step : i - step;
    const bool is_first = i / step % dims[axis] == (reverse ? dims[axis] - 1 : 0);
    const uint64_t added = exclusive ? (is_first ? 0 : x[previous]) : x[i];
    sums[i] = static_cast<int64_t>((is_first ? 0 : sums[previous]) + added);
  }
  return AsIntegers(IntegerTensor(dtype, sums));
}

}  // namespace phi::test
