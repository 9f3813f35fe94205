#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/attention/common/padding.h"
#include "phi/common/numeric.h"

namespace phi::attention {
namespace {

// One head's keys and values, widened once for all its queries. Both inner loops run along memory
// and have no chain of sums, so that the compiler can vectorise them.
template <typename T>
class Head {
 public:
  Head(const Problem<T>& p, int sequence, int key_head)
      : p_(p),
        count_(p.keys[sequence].length),
        keys_(count_ * p.head_size),
        values_(keys_.size()),
        scores_(count_),
        sums_(p.head_size) {
    const int first = p.keys[sequence].begin;
    for (int key = 0; key < p.keys[sequence].length; ++key) {
      for (int i = 0; i < p.head_size; ++i) {
        keys_[i * count_ + key] = p.k.At(sequence, first + key, key_head)[i];
        values_[key * sums_.size() + i] = p.v.At(sequence, first + key, key_head)[i];
      }
    }
  }

  // Attends to keys [first, seen), and returns the log-sum-exp.
  float Attend(const T* query, int64_t bias_row, int first, int seen, T* out) {
    std::fill(scores_.begin() + first, scores_.begin() + seen, 0.0F);
    for (int i = 0; i < p_.head_size; ++i) {
      const float component = query[i];
      for (int key = first; key < seen; ++key) scores_[key] += component * keys_[i * count_ + key];
    }
    const auto is_hidden = [&](int key) {
      return p_.bias.data != nullptr && HidesKey(p_.bias.At(bias_row, key));
    };
    float largest = std::numeric_limits<float>::lowest();  // finite, so that -inf has weight 0
    for (int key = first; key < seen; ++key) {
      if (is_hidden(key)) continue;
      scores_[key] *= p_.scale;
      if (p_.soft_cap != 0) scores_[key] = p_.soft_cap * std::tanh(scores_[key] / p_.soft_cap);
      if (p_.bias.data != nullptr) scores_[key] += p_.bias.At(bias_row, key);
      largest = std::max(largest, scores_[key]);
    }

    double total = 0;
    std::fill(sums_.begin(), sums_.end(), 0);
    for (int key = first; key < seen; ++key) {
      if (is_hidden(key)) continue;
      const double weight = std::exp(scores_[key] - largest);
      total += weight;
      for (size_t i = 0; i < sums_.size(); ++i)
        sums_[i] += weight * values_[key * sums_.size() + i];
    }
    for (int i = 0; i < p_.head_size; ++i)
      out[i] = numeric::Convert<T>(total == 0 ? 0 : sums_[i] / total);
    return static_cast<float>(largest + std::log(total));
  }

 private:
  const Problem<T>& p_;
  size_t count_;
  std::vector<float> keys_;    // [size, key]
  std::vector<float> values_;  // [key, size]
  std::vector<float> scores_;
  std::vector<double> sums_;
};

template <typename T>
void AttendWithKeyHead(const Problem<T>& p, int sequence, int key_head) {
  const TokenRange queries = p.queries[sequence];
  const int key_count = p.keys[sequence].length;
  Head<T> keys(p, sequence, key_head);
  for (int head = key_head * p.heads_per_key_head; head < (key_head + 1) * p.heads_per_key_head;
       ++head) {
    for (int query = 0; query < queries.length; ++query) {
      const int next = key_count - queries.length + query + 1;
      const int first = p.window != 0 && next > p.window ? next - p.window : 0;
      const float lse = keys.Attend(p.q.At(sequence, queries.begin + query, head),
                                    p.bias.Row(sequence, head, query), first,
                                    p.KeysSeenBy(query, queries.length, key_count),
                                    p.out.At(sequence, queries.begin + query, head));
      if (p.lse != nullptr) p.LseRow(sequence, head)[query] = lse;
    }
  }
}

}  // namespace

template <typename T>
void Attend(const CPUContext& /*ctx*/, const Problem<T>& problem) {
  for (int sequence = 0; sequence < problem.batch; ++sequence) {
    for (int key_head = 0; key_head < problem.heads / problem.heads_per_key_head; ++key_head)
      AttendWithKeyHead(problem, sequence, key_head);
  }
  FillPadding(problem, 0, 1);
}

template void Attend(const CPUContext&, const Problem<float>&);
template void Attend(const CPUContext&, const Problem<float16>&);
template void Attend(const CPUContext&, const Problem<bfloat16>&);

}  // namespace phi::attention
