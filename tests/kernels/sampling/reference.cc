#include "tests/kernels/sampling/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "phi/primitives/philox.h"

namespace phi::test {
namespace {

// In units of 2^-40. A double holds the sums exactly while a row totals less than 2^13.
double Mass(double q) { return q > 0 ? std::floor(std::ldexp(std::min(q, 1.0), 40)) : 0; }

struct Nucleus {
  std::vector<int> ranking;
  std::vector<double> ahead;   // by index: the mass of the better tokens
  std::vector<double> weight;  // by index; 0 outside the nucleus
  double limit = 0;
  double total_weight = 0;
};

Nucleus FindNucleus(const Row& row, const Rule& rule) {
  Nucleus nucleus{Ranking(row), Row(row.size()), Row(row.size())};
  double total = 0;
  for (const int index : nucleus.ranking) {
    nucleus.ahead[index] = total;
    total += Mass(row[index]);
  }
  nucleus.limit = rule.p >= 1 ? total : std::min(std::ceil(std::ldexp(rule.p, 40)), total);
  for (size_t i = 0; i < row.size(); ++i) {
    const double room = nucleus.limit - nucleus.ahead[i];
    if (room <= 0 || !(row[i] >= rule.threshold)) continue;
    nucleus.weight[i] = rule.truncated ? std::min(Mass(row[i]), room) : Mass(row[i]);
    nucleus.total_weight += nucleus.weight[i];
  }
  return nucleus;
}

double Target(int64_t seed, int round, double total) {
  const kps::Bits128 bits = kps::Philox(seed, {0, static_cast<uint64_t>(round / 2)});
  const __uint128_t product = static_cast<__uint128_t>(round % 2 == 0 ? bits.low : bits.high) *
                              static_cast<uint64_t>(total);
  return static_cast<double>(product >> 64);
}

}  // namespace

std::vector<int> Ranking(const Row& row) {
  std::vector<int> ranking(row.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::sort(ranking.begin(), ranking.end(), [&](int a, int b) {
    if (std::isnan(row[a]) != std::isnan(row[b])) return std::isnan(row[b]);
    return row[a] > row[b] || (!(row[a] < row[b]) && a < b);
  });
  return ranking;
}

std::vector<double> Distribution(const Row& row, const Rule& rule) {
  if (std::isnan(rule.p)) return {};
  Nucleus nucleus = FindNucleus(row, rule);
  const int best = nucleus.ranking[0];
  if (rule.p <= 0 ? std::isnan(row[best]) : Mass(row[best]) == 0) return {};
  if (nucleus.total_weight == 0) nucleus.weight[best] = nucleus.total_weight = 1;
  for (double& weight : nucleus.weight) weight /= nucleus.total_weight;
  return nucleus.weight;
}

Outcome FollowProcedure(const Row& row, const Rule& rule, int64_t seed) {
  const Nucleus nucleus = FindNucleus(row, rule);
  if (nucleus.total_weight == 0) return {nucleus.ranking[0], 0};

  std::vector<int> pool;  // in index order
  for (size_t i = 0; i < row.size(); ++i) {
    if (row[i] >= rule.threshold && Mass(row[i]) > 0) pool.push_back(static_cast<int>(i));
  }
  int edge = -1;
  for (int round = 0;; ++round) {
    double total = edge < 0 ? 0 : nucleus.weight[edge];
    for (const int index : pool) total += Mass(row[index]);
    double target = Target(seed, round, total);
    auto candidate = pool.begin();
    for (; candidate != pool.end() && target >= Mass(row[*candidate]); ++candidate) {
      target -= Mass(row[*candidate]);
    }
    if (candidate == pool.end()) return {edge, round};
    if (target < nucleus.weight[*candidate]) return {*candidate, round};

    int cut = *candidate;
    if (round + 1 == 24) {
      cut = *std::find_if(nucleus.ranking.rbegin(), nucleus.ranking.rend(),
                          [&](int index) { return nucleus.weight[index] > 0; });
    }
    if (nucleus.weight[cut] > 0) edge = cut;
    pool.erase(
        std::remove_if(pool.begin(), pool.end(),
                       [&](int index) { return nucleus.ahead[index] >= nucleus.ahead[cut]; }),
        pool.end());
  }
}

Row GaussianRow(int size, double spread, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal(0, spread);
  Row row(size);
  for (double& value : row) value = normal(random);
  return row;
}

Row SoftmaxRow(int size, double spread, uint64_t seed) {
  Row row = GaussianRow(size, spread, seed);
  for (double& value : row) value = std::exp(value);
  const double total = std::accumulate(row.begin(), row.end(), 0.0);
  for (double& value : row) value /= total;
  return row;
}

}  // namespace phi::test
