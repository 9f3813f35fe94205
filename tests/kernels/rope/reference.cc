#include "tests/kernels/rope/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/integers.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr double kWorking = 0x1p-23;  // the epsilon of float32, which the ops compute in

// Values, and how far float32 arithmetic may take each from that.
struct Expected {
  explicit Expected(std::vector<double> exact) : values(std::move(exact)), slack(values.size()) {}

  void Put(int64_t first, const Expected& part) {
    std::copy(part.values.begin(), part.values.end(), values.begin() + first);
    std::copy(part.slack.begin(), part.slack.end(), slack.begin() + first);
  }

  std::vector<double> values;
  std::vector<double> slack;
};

Expected HeadOf(const DenseTensor& x, int64_t token, int64_t head) {
  return Expected(AsDoubles(Select(Select(x, 0, token), 0, head)));
}

void Normalise(const optional<DenseTensor>& weight, double epsilon, Expected* head) {
  if (!weight) return;
  std::vector<double>& x = head->values;
  const std::vector<double> weights = AsDoubles(*weight);
  const double mean_square = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / x.size();
  for (size_t d = 0; d < x.size(); ++d) {
    x[d] *= weights[d] / std::sqrt(mean_square + epsilon);
    head->slack[d] = 8 * kWorking * std::abs(x[d]);
  }
}

void Turn(const AppendInputs& in, int64_t position, Expected* head) {
  if (!in.cos_sin) return;
  const std::vector<double> table = AsDoubles(Select(*in.cos_sin, 0, position));
  const size_t pairs = table.size() / 2;
  for (size_t i = 0; i < pairs; ++i) {
    const size_t a = in.interleaved ? 2 * i : i, b = in.interleaved ? 2 * i + 1 : i + pairs;
    const double x = head->values[a], y = head->values[b], cos = table[i], sin = table[pairs + i];
    head->values[a] = x * cos - y * sin;
    head->values[b] = y * cos + x * sin;
    head->slack[a] = head->slack[b] =
        head->slack[a] + head->slack[b] + 2 * kWorking * (std::abs(x) + std::abs(y));
  }
}

void Quantise(DataType cache, const optional<DenseTensor>& scales, int64_t key_head,
              Expected* head) {
  if (cache != DataType::FLOAT8_E4M3FN) return;
  const double scale = scales ? scales->data<float>()[key_head % scales->numel()] : 1;
  for (size_t d = 0; d < head->values.size(); ++d) {
    double& value = head->values[d];
    value = std::clamp(value / scale, -448.0, 448.0);
    head->slack[d] = head->slack[d] / scale + (scales ? 3 * kWorking * std::abs(value) : 0);
  }
}

}  // namespace

DenseTensor CosSinTable(int64_t positions, int64_t width) {
  std::vector<double> table(positions * width);
  const int64_t pairs = width / 2;
  for (int64_t i = 0; i < pairs; ++i) {
    const double frequency = std::pow(10000.0, -2.0 * i / width);
    for (int64_t position = 0; position < positions; ++position) {
      table[position * width + i] = std::cos(position * frequency);
      table[position * width + pairs + i] = std::sin(position * frequency);
    }
  }
  return HostTensor(DataType::FLOAT32, {positions, width}, table);
}

std::vector<OpInput> AppendInputs::Tensors() const {
  return {q,       k,       v,        positions, cos_sin, slots,
          k_cache, v_cache, q_weight, k_weight,  k_scale, v_scale};
}

AppendInputs AppendInputs::On(const DeviceContext& ctx) const {
  AppendInputs in = *this;
  for (DenseTensor* tensor : {&in.q, &in.k, &in.v, &in.positions, in.cos_sin.get_ptr(), &in.slots,
                              &in.k_cache, &in.v_cache, in.q_weight.get_ptr(),
                              in.k_weight.get_ptr(), in.k_scale.get_ptr(), in.v_scale.get_ptr()}) {
    if (tensor != nullptr) *tensor = ToDevice(ctx, *tensor);
  }
  return in;
}

AppendInputs RandomAppendInputs(DataType dtype, const AppendShape& shape) {
  constexpr int64_t kPositions = 50;
  const int64_t pages = (shape.tokens + shape.page_size - 1) / shape.page_size + 1;
  Integers positions(shape.tokens), slots(pages * shape.page_size);
  for (int64_t token = 0; token < shape.tokens; ++token)
    positions[token] = kPositions - 1 - token * 7 % kPositions;
  std::iota(slots.begin(), slots.end(), 0);
  std::shuffle(slots.begin(), slots.end(), std::mt19937(1));
  slots.resize(shape.tokens);

  AppendInputs in;
  in.q = RandomTensor(dtype, {shape.tokens, shape.heads, shape.size}, 1);
  in.k = RandomTensor(dtype, {shape.tokens, shape.key_heads, shape.size}, 2);
  in.v = RandomTensor(dtype, in.k.dims(), 3);
  in.positions = IntegerTensor(DataType::INT32, positions);
  in.cos_sin = CosSinTable(kPositions, shape.size);
  in.slots = IntegerTensor(DataType::INT64, slots);
  in.k_cache = RandomTensor(shape.is_e4m3 ? DataType::FLOAT8_E4M3FN : dtype,
                            {pages, shape.page_size, shape.key_heads, shape.size}, 4);
  in.v_cache = RandomTensor(in.k_cache.dtype(), in.k_cache.dims(), 5);
  return in;
}

testing::AssertionResult IsAppended(const Appended& result, const AppendInputs& in) {
  const DDim& cache = in.k_cache.dims();
  const int64_t heads = in.q.dims()[1], key_heads = cache[2], size = cache[3];
  const Integers positions = AsIntegers(in.positions), slots = AsIntegers(in.slots);
  Expected q(std::vector<double>(in.q.numel())), k(AsDoubles(in.k_cache)), v(AsDoubles(in.v_cache));
  for (int64_t token = 0; token < in.q.dims()[0]; ++token) {
    const int64_t slot = slots[token], position = positions[token];
    if (slot < 0 || slot >= cache[0] * cache[1]) continue;
    if (in.cos_sin && (position < 0 || position >= in.cos_sin->dims()[0])) continue;
    for (int64_t head = 0; head < heads; ++head) {
      Expected query = HeadOf(in.q, token, head);
      Normalise(in.q_weight, in.epsilon, &query);
      Turn(in, position, &query);
      q.Put((token * heads + head) * size, query);
    }
    for (int64_t head = 0; head < key_heads; ++head) {
      Expected key = HeadOf(in.k, token, head), value = HeadOf(in.v, token, head);
      Normalise(in.k_weight, in.epsilon, &key);
      Turn(in, position, &key);
      Quantise(in.k_cache.dtype(), in.k_scale, head, &key);
      Quantise(in.v_cache.dtype(), in.v_scale, head, &value);
      k.Put((slot * key_heads + head) * size, key);
      v.Put((slot * key_heads + head) * size, value);
    }
  }
  testing::AssertionResult is_right = RoundsFrom(result.q, q.values, q.slack) << ", in q";
  if (is_right) is_right = RoundsFrom(result.k_cache, k.values, k.slack) << ", in k_cache";
  if (is_right) is_right = RoundsFrom(result.v_cache, v.values, v.slack) << ", in v_cache";
  return is_right;
}

testing::AssertionResult IsRotated(const DenseTensor& out, const DenseTensor& x,
                                   const Rotation& rotation) {
  const DDim& dims = x.dims();
  if (out.dims() != dims) return testing::AssertionFailure() << "out has shape " << out.dims();
  const int64_t size = dims[3], half = size / 2, length = dims[rotation.time_major ? 0 : 1];
  const std::vector<double> values = AsDoubles(x);
  const std::vector<double> sines = rotation.sin ? AsDoubles(*rotation.sin) : std::vector<double>();
  const std::vector<double> cosines = rotation.cos ? AsDoubles(*rotation.cos) : sines;
  Expected expected{std::vector<double>(values.size())};
  for (int64_t i = 0; i < x.numel(); ++i) {
    const int64_t d = i % size, token = i / size / dims[2], outer = token / dims[1],
                  inner = token % dims[1];
    const int64_t batch = rotation.time_major ? inner : outer,
                  place = rotation.time_major ? outer : inner;
    const int64_t position = rotation.position_ids
                                 ? rotation.position_ids->data<int64_t>()[batch * length + place]
                                 : place;
    const int64_t pair = d / 2;
    double sin = 0, cos = 0, angle = 0;
    if (!rotation.sin) {
      angle = position * std::pow(static_cast<double>(rotation.base), -2.0 * pair / size);
      sin = std::sin(angle);
      cos = std::cos(angle);
    } else if (position >= 0 && position < rotation.sin->numel() / size) {
      sin = sines[position * size + d];
      cos = cosines[position * size + d];
    }
    const int64_t step = rotation.pairs_neighbours ? 1 : half;
    const bool leads = rotation.pairs_neighbours ? d % 2 == 0 : d < half;
    const double turned = leads ? -values[i + step] : values[i - step];
    expected.values[i] = values[i] * cos + turned * sin;
    // An angle that is worked out in float32 is off by a few parts of itself.
    expected.slack[i] = kWorking * (4 + 8 * angle) * (std::abs(values[i]) + std::abs(turned));
  }
  return RoundsFrom(out, expected.values, expected.slack);
}

}  // namespace phi::test
