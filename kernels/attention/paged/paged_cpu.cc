#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/attention/paged/problem.h"
#include "phi/common/numeric.h"

namespace phi::attention::paged {
namespace {

// One key head of one sequence, gathered and widened once for all its queries.
template <typename T>
class Head {
 public:
  Head(const Problem<T>& p, int number, const Sequence& sequence, int key_head)
      : p_(p),
        size_(p.head_size),
        key_head_(key_head),
        first_(p.SeenBy(sequence, 0).begin),
        keys_((sequence.keys - first_) * size_),
        values_(keys_.size()),
        query_(size_),
        sums_(size_) {
    for (int key = first_; key < sequence.keys; ++key) {
      const int page = *p.TableEntry(number, key);
      if (!p.CheckPage(page)) continue;
      Widen(p.k.At(page, p.PlaceInPage(key), key_head), &keys_[(key - first_) * size_]);
      Widen(p.v.At(page, p.PlaceInPage(key), key_head), &values_[(key - first_) * size_]);
    }
  }

  void Attend(int token, int head, KeyRange seen) {
    std::copy_n(p_.q.At(token, head), size_, query_.begin());
    scores_.clear();
    for (int key = seen.begin; key < seen.end; ++key) scores_.push_back(Score(key));
    const double sink = p_.sinks ? p_.sinks[head] : numeric::kLowest<double>;
    // Finite, so that -inf has weight 0.
    double largest = std::max(std::numeric_limits<double>::lowest(), sink);
    for (const double score : scores_) largest = std::max(largest, score);

    double total = std::exp(sink - largest);
    std::fill(sums_.begin(), sums_.end(), 0);
    for (int key = seen.begin; key < seen.end; ++key) {
      const double weight = std::exp(scores_[key - seen.begin] - largest);
      const float* values = &values_[(key - first_) * size_];
      total += weight;
      for (size_t i = 0; i < size_; ++i) sums_[i] += weight * values[i];
    }
    if (!std::isfinite(std::accumulate(sums_.begin(), sums_.end(), 0.0))) total = NAN;

    const double factor = total == 0 ? 0 : p_.v.ScaleOf(key_head_) / total;
    for (size_t i = 0; i < size_; ++i)
      p_.out.At(token, head)[i] = numeric::Convert<T>(sums_[i] * factor);
    if (p_.lse)
      p_.lse[int64_t{token} * p_.heads + head] = static_cast<float>(largest + std::log(total));
  }

 private:
  void Widen(const char* row, float* wide) const {
    if (p_.is_e4m3) {
      std::copy_n(reinterpret_cast<const float8_e4m3fn*>(row), size_, wide);
    } else {
      std::copy_n(reinterpret_cast<const T*>(row), size_, wide);
    }
  }

  double Score(int key) const {
    // Several chains of sums, so that the compiler can vectorise them.
    constexpr size_t kChains = 8;
    const float* row = &keys_[(key - first_) * size_];
    float chains[kChains] = {};
    size_t i = 0;
    for (; i + kChains <= size_; i += kChains) {
      for (size_t j = 0; j < kChains; ++j) chains[j] += query_[i + j] * row[i + j];
    }
    for (; i < size_; ++i) chains[0] += query_[i] * row[i];
    const double score =
        std::accumulate(chains, chains + kChains, 0.0) * p_.scale * p_.k.ScaleOf(key_head_);
    return p_.soft_cap == 0 ? score : p_.soft_cap * std::tanh(score / p_.soft_cap);
  }

  const Problem<T>& p_;
  size_t size_;
  int key_head_;
  int first_;                  // the first key that any query sees
  std::vector<float> keys_;    // [key, size]
  std::vector<float> values_;  // the same
  std::vector<float> query_;
  std::vector<double> scores_;
  std::vector<double> sums_;
};

template <typename T>
void ClearTokens(const Problem<T>& p, int begin, int end) {
  for (int token = begin; token < end; ++token) {
    for (int head = 0; head < p.heads; ++head) std::fill_n(p.out.At(token, head), p.head_size, T{});
    if (p.lse) std::fill_n(p.lse + int64_t{token} * p.heads, p.heads, numeric::kLowest<float>);
  }
}

}  // namespace

template <typename T>
void Attend(const CPUContext& /*ctx*/, const Problem<T>& problem) {
  const Problem<T>& p = problem;
  const int ratio = p.heads / p.key_heads;
  uint32_t faults = 0;
  int end = p.UsableOffset(p.offsets[0]);
  ClearTokens(p, 0, end);
  for (int number = 0; number < p.sequences; ++number) {
    const int begin = end;
    end = std::max(begin, p.UsableOffset(p.offsets[number + 1]));
    const Sequence sequence =
        p.Checked(begin, end, p.offsets[number], p.offsets[number + 1], p.lengths[number], &faults);
    for (int key_head = 0; key_head < p.key_heads && sequence.queries > 0; ++key_head) {
      Head<T> keys(p, number, sequence, key_head);
      for (int row = 0; row < sequence.queries * ratio; ++row)
        keys.Attend(begin + row / ratio, key_head * ratio + row % ratio,
                    p.SeenBy(sequence, row / ratio));
    }
  }
  ClearTokens(p, end, p.tokens);
  ReportDataFault(p.faults, faults);
}

template void Attend(const CPUContext&, const Problem<float>&);
template void Attend(const CPUContext&, const Problem<float16>&);
template void Attend(const CPUContext&, const Problem<bfloat16>&);

}  // namespace phi::attention::paged
