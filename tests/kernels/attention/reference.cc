#include "tests/kernels/attention/reference.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

int64_t FromEnd(const DDim& dims, int back) {
  return back > dims.size() ? 1 : dims[dims.size() - back];
}

std::vector<int32_t> OffsetsOf(const DenseTensor& tensor, std::vector<int32_t> given) {
  if (tensor.dims().size() == 3) return given;
  for (int64_t b = 0; b <= tensor.dims()[0]; ++b)
    given.push_back(static_cast<int32_t>(b * tensor.dims()[1]));
  return given;
}

struct Expected {
  explicit Expected(int64_t count) : values(count), slack(count + 1) {}

  std::vector<double> values;
  std::vector<double> slack;
};

class Reference {
 public:
  Reference(const AttentionInputs& inputs, int64_t lse_length)
      : in_(inputs),
        q_(AsDoubles(inputs.q)),
        k_(AsDoubles(inputs.k)),
        v_(AsDoubles(inputs.v)),
        bias_(inputs.bias ? AsDoubles(*inputs.bias) : std::vector<double>()),
        q_offsets_(OffsetsOf(inputs.q, inputs.q_offsets)),
        k_offsets_(OffsetsOf(inputs.k, inputs.k_offsets)),
        batch_(static_cast<int64_t>(q_offsets_.size()) - 1),
        heads_(FromEnd(inputs.q.dims(), 2)),
        key_heads_(FromEnd(inputs.k.dims(), 2)),
        size_(FromEnd(inputs.q.dims(), 1)),
        lse_length_(lse_length),
        out(inputs.q.numel()),
        lse(batch_ * heads_ * lse_length) {
    for (int64_t b = 0; b < batch_; ++b) {
      for (int64_t head = 0; head < heads_; ++head) {
        for (int64_t i = 0; i < q_offsets_[b + 1] - q_offsets_[b]; ++i) AddQuery(b, head, i);
      }
    }
  }

 private:
  double BiasAt(std::initializer_list<int64_t> place) const {
    if (!in_.bias) return 0;
    int64_t index = 0;
    int back = 4;
    for (const int64_t coordinate : place) {
      const int64_t extent = FromEnd(in_.bias->dims(), back--);
      index = index * extent + coordinate % extent;
    }
    return bias_[index];
  }

  void AddQuery(int64_t b, int64_t head, int64_t i) {
    const int64_t hidden = in_.causal ? q_offsets_[b + 1] - q_offsets_[b] - 1 - i : 0;
    const int64_t keys = std::max<int64_t>(k_offsets_[b + 1] - k_offsets_[b] - hidden, 0);
    const int64_t own_key =
        k_offsets_[b + 1] - k_offsets_[b] - (q_offsets_[b + 1] - q_offsets_[b]) + i;
    const int64_t query = ((q_offsets_[b] + i) * heads_ + head) * size_;
    const auto key = [&](int64_t j) {
      return ((k_offsets_[b] + j) * key_heads_ + head * key_heads_ / heads_) * size_;
    };
    std::vector<double> scores(keys), magnitudes(keys);
    double largest = -INFINITY;
    for (int64_t j = 0; j < keys; ++j) {
      for (int64_t d = 0, at = key(j); d < size_; ++d) {
        const double term = in_.scale * q_[query + d] * k_[at + d];
        scores[j] += term;
        magnitudes[j] += std::abs(term);
      }
      if (in_.soft_cap != 0) scores[j] = in_.soft_cap * std::tanh(scores[j] / in_.soft_cap);
      const double bias =
          in_.window != 0 && j <= own_key - in_.window ? -INFINITY : BiasAt({b, head, i, j});
      scores[j] += bias;
      magnitudes[j] += std::abs(bias);
      largest = std::max(largest, scores[j]);
    }
    double total = 0;
    for (int64_t j = 0; j < keys && largest > -INFINITY; ++j)
      total += std::exp(scores[j] - largest);

    // A weight is off by the float32 error of its score, and by its rounding to the dtype.
    const double working = EpsilonOf(DataType::FLOAT32), rounding = EpsilonOf(in_.q.dtype()) / 2;
    const double underflow = in_.q.dtype() == DataType::FLOAT16 ? 0x1p-35 : 0x1p-125;
    double error = 0;
    for (int64_t j = 0; j < keys && total > 0; ++j) {
      if (scores[j] - largest > -50) error = std::max(error, working * (4 * magnitudes[j] + 32));
    }
    for (int64_t j = 0; j < keys && total > 0; ++j) {
      const double weight = std::exp(scores[j] - largest) / total;
      for (int64_t d = 0, at = key(j); d < size_; ++d) {
        out.values[query + d] += weight * v_[at + d];
        out.slack[query + d] += (weight * (error + rounding) + underflow) * std::abs(v_[at + d]);
      }
    }
    if (lse_length_ == 0) return;
    lse.values[(b * heads_ + head) * lse_length_ + i] = largest + std::log(total);
    lse.slack[(b * heads_ + head) * lse_length_ + i] = error;
  }

  const AttentionInputs& in_;
  std::vector<double> q_, k_, v_, bias_;
  std::vector<int32_t> q_offsets_, k_offsets_;
  int64_t batch_, heads_, key_heads_, size_, lse_length_;

 public:
  Expected out;
  Expected lse;
};

DenseTensor Multiples(DataType dtype, const DDim& dims, uint32_t seed, int most, double step) {
  std::vector<double> values = AsDoubles(RandomTensor(DataType::FLOAT64, dims, seed, -most, most));
  for (double& value : values) value = std::round(value) * step;
  return HostTensor(dtype, dims, values);
}

}  // namespace

AttentionInputs::AttentionInputs(DataType dtype, const DDim& q_dims, const DDim& k_dims)
    : AttentionInputs(RandomTensor(dtype, q_dims, 1, -2, 2), RandomTensor(dtype, k_dims, 2, -3, 3),
                      RandomTensor(dtype, k_dims, 3)) {}

AttentionInputs::AttentionInputs(DenseTensor queries, DenseTensor keys, DenseTensor values)
    : q(std::move(queries)),
      k(std::move(keys)),
      v(std::move(values)),
      scale(1 / std::sqrt(FromEnd(q.dims(), 1))) {}

testing::AssertionResult IsAttention(const DenseTensor& out, const AttentionInputs& inputs,
                                     const DenseTensor* lse) {
  const Reference expected(inputs, lse == nullptr ? 0 : lse->dims()[2]);
  testing::AssertionResult result = RoundsFrom(out, expected.out.values, expected.out.slack);
  if (result && lse != nullptr) return RoundsFrom(*lse, expected.lse.values, expected.lse.slack);
  return result;
}

std::vector<DenseTensor> ExactProjection(DataType dtype, int64_t batch, int64_t length,
                                         int64_t width) {
  constexpr int64_t kDepth = 24;  // the sums are eighths up to 13, which take 7 bits
  return {Multiples(dtype, {batch, length, kDepth}, 1, 1, 1),
          Multiples(dtype, {kDepth, 3, width}, 2, 4, 0.125),
          Multiples(dtype, {3, width}, 3, 8, 0.125)};
}

AttentionInputs Project(const std::vector<DenseTensor>& input_w_bias, int heads, double scale) {
  const DDim& dims = input_w_bias[0].dims();
  const int64_t width = input_w_bias[1].dims()[2];
  const std::vector<double> input = AsDoubles(input_w_bias[0]), w = AsDoubles(input_w_bias[1]),
                            bias = AsDoubles(input_w_bias[2]);
  const auto part = [&](int64_t which) {
    std::vector<double> values(dims[0] * dims[1] * width);
    for (int64_t i = 0; i < dims[0] * dims[1] * width; ++i) {
      values[i] = bias[which * width + i % width];
      for (int64_t d = 0; d < dims[2]; ++d)
        values[i] += input[i / width * dims[2] + d] * w[(3 * d + which) * width + i % width];
    }
    return HostTensor(input_w_bias[0].dtype(), {dims[0], dims[1], heads, width / heads}, values);
  };
  AttentionInputs inputs(part(0), part(1), part(2));
  inputs.scale = scale;
  return inputs;
}

DenseTensor OffsetsTensor(const std::vector<int32_t>& offsets) {
  return HostTensor({static_cast<int64_t>(offsets.size())}, offsets);
}

}  // namespace phi::test
