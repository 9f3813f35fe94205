#include "tests/kernels/attention/paged_reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

struct ExpectedRow {
  std::vector<double> out;
  std::vector<double> slack;
  double lse = -INFINITY;
  double lse_slack = 0;
};

// With the scales applied, and then one slot of zeros, for pages that do not exist.
std::vector<double> CacheValues(const DenseTensor& cache, const optional<DenseTensor>& scale) {
  std::vector<double> values = AsDoubles(cache);
  const int64_t heads = cache.dims()[2], size = cache.dims()[3];
  if (scale) {
    const std::vector<double> scales = AsDoubles(*scale);
    for (size_t i = 0; i < values.size(); ++i) values[i] *= scales[i / size % scales.size()];
  }
  values.resize(values.size() + heads * size);
  return values;
}

class Reference {
 public:
  explicit Reference(const PagedInputs& in)
      : in_(in), k_(CacheValues(in.k_cache, in.k_scale)), v_(CacheValues(in.v_cache, in.v_scale)) {}

  ExpectedRow Row(int64_t token, int64_t head, const std::vector<double>& query) const {
    ExpectedRow row{std::vector<double>(query.size()), std::vector<double>(query.size())};
    const auto* offsets = in_.offsets.data<int32_t>();
    const int64_t sequence =
        std::upper_bound(offsets, offsets + in_.offsets.numel(), token) - offsets - 1;
    if (sequence < 0 || sequence == in_.lengths.numel()) return row;

    const std::vector<int64_t> keys = SeenKeys(sequence, offsets[sequence + 1] - token, head);
    const double sink = in_.sinks ? in_.sinks->data<float>()[head] : -INFINITY;
    std::vector<double> scores;
    scores.reserve(keys.size());
    double largest = sink, magnitude = 0;
    for (const int64_t key : keys) {
      double score = 0, terms = 0;
      for (size_t d = 0; d < query.size(); ++d) {
        score += query[d] * k_[key + d];
        terms += std::abs(query[d] * k_[key + d]);
      }
      score *= in_.scale;
      scores.push_back(in_.soft_cap == 0 ? score : in_.soft_cap * std::tanh(score / in_.soft_cap));
      largest = std::max(largest, scores.back());
      magnitude = std::max(magnitude, terms * std::abs(in_.scale));
    }
    if (largest == -INFINITY) return row;
    double total = std::exp(sink - largest);
    for (const double score : scores) total += std::exp(score - largest);
    row.lse = largest + std::log(total);

    // A weight is off by the float32 error of its score and of the sums, and by its rounding to
    // the dtype.
    const double error =
        EpsilonOf(DataType::FLOAT32) *
        (4 * magnitude + 4 * std::abs(row.lse) + 64 + std::sqrt(static_cast<double>(keys.size())));
    const double rounding = EpsilonOf(in_.q.dtype()) / 2;
    const double underflow = in_.q.dtype() == DataType::FLOAT16 ? 0x1p-35 : 0x1p-125;
    row.lse_slack = error;
    for (size_t j = 0; j < keys.size(); ++j) {
      const double weight = std::exp(scores[j] - row.lse);
      for (size_t d = 0; d < query.size(); ++d) {
        row.out[d] += weight * v_[keys[j] + d];
        row.slack[d] += (weight * (error + rounding) + underflow) * std::abs(v_[keys[j] + d]);
      }
    }
    return row;
  }

 private:
  // Where they start in k_ and v_. The sequence's last query is 1 from its end.
  std::vector<int64_t> SeenKeys(int64_t sequence, int64_t from_end, int64_t head) const {
    const DDim& cache = in_.k_cache.dims();
    const int64_t length = in_.lengths.data<int32_t>()[sequence], position = length - from_end;
    const int64_t key_head = head / (in_.q.dims()[1] / cache[2]);
    std::vector<int64_t> starts;
    if (length > in_.tables.dims()[1] * cache[1]) return starts;
    for (int64_t j = 0; j < length; ++j) {
      if ((in_.causal && j > position) || (in_.window != 0 && j <= position - in_.window)) continue;
      const int64_t slot = in_.SlotOf(sequence, j);
      starts.push_back(((slot < 0 ? cache[0] * cache[1] : slot) * cache[2] + key_head) * cache[3]);
    }
    return starts;
  }

  const PagedInputs& in_;
  std::vector<double> k_, v_;
};

}  // namespace

testing::AssertionResult IsPagedAttention(const PagedResult& result, const PagedInputs& in,
                                          std::vector<int64_t> rows) {
  const DDim& dims = in.q.dims();
  if (result.out.dims() != dims || result.lse.dims() != DDim{dims[0], dims[1]}) {
    return testing::AssertionFailure() << Sprintf("q is %s, but out is %s and lse %s", dims,
                                                  result.out.dims(), result.lse.dims());
  }
  if (rows.empty()) {
    rows.resize(result.lse.numel());
    std::iota(rows.begin(), rows.end(), 0);
  }
  const Reference reference(in);
  const DenseTensor q = Reshaped(in.q, {-1, dims[2]}), out = Reshaped(result.out, {-1, dims[2]}),
                    lse = Reshaped(result.lse, {-1});
  for (const int64_t row : rows) {
    const int64_t token = row / dims[1], head = row % dims[1];
    const ExpectedRow expected = reference.Row(token, head, AsDoubles(q.Slice(row, row + 1)));
    testing::AssertionResult is_right =
        RoundsFrom(out.Slice(row, row + 1), expected.out, expected.slack);
    if (is_right)
      is_right = RoundsFrom(lse.Slice(row, row + 1), {expected.lse}, {expected.lse_slack});
    if (is_right) continue;
    return is_right << Sprintf(", at token %d and head %d, with q %s and a %s cache %s", token,
                               head, dims, in.k_cache.dtype(), in.k_cache.dims());
  }
  return testing::AssertionSuccess();
}

}  // namespace phi::test
