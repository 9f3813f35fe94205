// top_p_sampling by sorting, in float64. It shares nothing with the kernels but Philox.
#pragma once

#include <cstdint>
#include <vector>

namespace phi::test {

using Row = std::vector<double>;

struct Rule {
  double p;
  bool truncated = true;
  double threshold = 0;
};

// The row's indices, best first.
std::vector<int> Ranking(const Row& row);

// Each token's chance, from the definition of the op. Empty for an unusable row.
std::vector<double> Distribution(const Row& row, const Rule& rule);

struct Outcome {
  int id;
  int rejections;
};

// The token that docs/ops/sampling.md prescribes for a usable row with a seed of its own.
Outcome FollowProcedure(const Row& row, const Rule& rule, int64_t seed);

// spread * N(0, 1), and its softmax.
Row GaussianRow(int size, double spread, uint64_t seed);
Row SoftmaxRow(int size, double spread, uint64_t seed);

}  // namespace phi::test
