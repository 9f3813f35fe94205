// What the CPU asks of a whole row.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "kernels/sampling/common/token.h"

namespace phi::sampling {

template <typename T>
Token BestOf(const T* row, int size) {
  uint64_t best = 0;
  for (int index = 0; index < size; ++index) best = std::max(best, Token{row[index], index}.Key());
  const int index = Token::FromKey(best).index;
  return {row[index], index};
}

// Calls write(rank, token) for the best k, which is above 0.
template <typename T, typename Write>
void WriteBestFirst(const T* row, int size, int k, Write write) {
  std::vector<uint64_t> best(k);  // a heap, with the worst key on top. 0 is below every token's.
  for (int index = 0; index < size; ++index) {
    const uint64_t key = Token{row[index], index}.Key();
    if (key < best.front()) continue;
    std::pop_heap(best.begin(), best.end(), std::greater<>());
    best.back() = key;
    std::push_heap(best.begin(), best.end(), std::greater<>());
  }
  std::sort_heap(best.begin(), best.end(), std::greater<>());
  for (int rank = 0; rank < k; ++rank) write(rank, Token::FromKey(best[rank]));
}

// With any NaN left out.
class SerialLogSoftmax {
 public:
  template <typename T>
  SerialLogSoftmax(const T* row, int size, float best) : best_(best) {
    if (!std::isfinite(best)) return;
    double total = 0;
    for (int index = 0; index < size; ++index) {
      const double logit = row[index];
      if (!std::isnan(logit)) total += std::exp(logit - best_);
    }
    log_total_ = std::log(total);
  }

  float operator()(double logit) const {
    return logit == INFINITY ? 0 : static_cast<float>(logit - best_ - log_total_);
  }

 private:
  double best_;
  double log_total_ = 0;
};

}  // namespace phi::sampling
