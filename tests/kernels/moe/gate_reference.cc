#include "tests/kernels/moe/gate_reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

struct Choice {
  std::vector<double> places;
  bool is_close = false;
};

Choice Best(const std::vector<double>& values, size_t count, double margin) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(-values[a], a) < std::pair(-values[b], b);
  });
  Choice best;
  for (size_t i = 0; i < count; ++i) {
    best.places.push_back(static_cast<double>(order[i]));
    const double gap = i + 1 < order.size() ? values[order[i]] - values[order[i + 1]] : 0;
    best.is_close |= gap > 0 && gap < margin;
  }
  return best;
}

std::vector<double> ScoresOf(std::vector<double> row, const std::string& scoring) {
  const double largest = *std::max_element(row.begin(), row.end());
  double total = 0;
  for (const double logit : row) total += std::exp(logit - largest);
  for (double& z : row)
    z = scoring == "sigmoid" ? 1 / (1 + std::exp(-z)) : std::exp(z - largest) / total;
  return row;
}

Choice Choose(const std::vector<double>& logits, std::vector<double> scores,
              const std::vector<double>& bias, const GateSettings& s) {
  constexpr double kMargin = 5e-7;
  for (size_t e = 0; e < bias.size(); ++e) scores[e] += bias[e];
  const auto size = static_cast<int64_t>(scores.size()) / s.groups;
  std::vector<double> strengths, candidates(scores.size(), -INFINITY);
  for (auto first = scores.begin(); first != scores.end(); first += size) {
    std::vector<double> own(first, first + size);
    std::sort(own.rbegin(), own.rend());
    strengths.push_back(size > 1 ? own[0] + own[1] : 0);
  }
  const Choice groups = Best(strengths, s.top_groups, kMargin);
  for (const double group : groups.places) {
    const auto first = static_cast<int64_t>(group) * size;
    std::copy_n((bias.empty() ? logits : scores).begin() + first, size, candidates.begin() + first);
  }
  Choice experts = Best(candidates, s.top_k, bias.empty() ? 0 : kMargin);
  experts.is_close |= groups.is_close;
  return experts;
}

}  // namespace

testing::AssertionResult IsGateOf(const DenseTensor& weights, const DenseTensor& ids,
                                  const DenseTensor& logits, const optional<DenseTensor>& bias,
                                  const GateSettings& s) {
  const DDim dims = {logits.dims()[0], s.top_k};
  if (weights.dims() != dims || ids.dims() != dims)
    return testing::AssertionFailure() << "the shapes should be " << dims;
  const std::vector<double> biases = bias ? AsDoubles(*bias) : std::vector<double>();
  std::vector<double> expected, slack;
  for (int64_t t = 0; t < dims[0]; ++t) {
    const std::vector<double> row = AsDoubles(logits.Slice(t, t + 1)),
                              scores = ScoresOf(row, s.scoring);
    const std::vector<double> chosen = AsDoubles(ids.Slice(t, t + 1));
    if (const Choice choice = Choose(row, scores, biases, s);
        !choice.is_close && chosen != choice.places) {
      return testing::AssertionFailure()
             << Sprintf("token %d has experts %s, but should have %s", t, JoinWithCommas(chosen),
                        JoinWithCommas(choice.places));
    }
    double total = 1e-20;
    for (const double id : chosen) total += scores.at(static_cast<size_t>(id));
    for (const double id : chosen) {
      expected.push_back(scores[static_cast<size_t>(id)] / (s.renormalize ? total : 1) * s.scale);
      slack.push_back(0x1p-19 * std::abs(expected.back()));
    }
  }
  return RoundsFrom(weights, expected, slack);
}

testing::AssertionResult IsCombinationOf(const DenseTensor& y, const DenseTensor& x,
                                         const DenseTensor& weights, const DenseTensor& index) {
  const int64_t width = x.dims()[1], top_k = index.dims()[1];
  if (y.dims() != DDim{index.dims()[0], width})
    return testing::AssertionFailure() << "y has shape " << y.dims();
  const std::vector<double> rows = AsDoubles(x), factors = AsDoubles(weights),
                            places = AsDoubles(index);
  std::vector<double> sums(y.numel()), slack(y.numel());
  for (int64_t slot = 0; slot < index.numel(); ++slot) {
    for (int64_t i = 0; i < width && places[slot] >= 0; ++i) {
      const int64_t own = slot / top_k * width + i;
      sums[own] += factors[slot] * rows[static_cast<int64_t>(places[slot]) * width + i];
      slack[own] += 0x1p-23 * std::abs(sums[own]);
    }
  }
  return RoundsFrom(y, sums, slack);
}

}  // namespace phi::test
