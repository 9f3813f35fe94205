#include "rope.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "phi/phi.h"

namespace llm {
namespace {

using example::Settings;

constexpr double kTurn = 6.283185307179586;
constexpr double kLeast = 1e-6, kMost = 1e12;  // of any number in the settings

// Every scaling slows some pairs by its factor, leaves some alone, and blends those between. This
// gives the slowed share of a pair, before it is clamped to [0, 1].
using Blend = std::function<double(double pair, double frequency)>;

Blend Llama3(const Settings& rope, double trained_length) {
  const double low = rope.Number("low_freq_factor", 0, kMost);
  const double high = rope.Number("high_freq_factor", low, kMost);
  return [=](double /*pair*/, double frequency) {
    return (high - trained_length * frequency / kTurn) / (high - low);
  };
}

Blend Yarn(const Settings& rope, double trained_length, double theta, double head_size) {
  const auto pair_that_makes = [&](double turns) {
    return head_size * std::log(trained_length / (kTurn * turns)) / (2 * std::log(theta));
  };
  double first = pair_that_makes(rope.Number("beta_fast", kLeast, kMost, 32));
  double last = pair_that_makes(rope.Number("beta_slow", kLeast, kMost, 1));
  if (rope.Flag("truncate", true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, head_size - 1);
  const double width = last == first ? 0.001 : last - first;
  return [=](double pair, double /*frequency*/) { return (pair - first) / width; };
}

double YarnMagnitude(const Settings& rope, double factor) {
  const auto growth = [&](double rate) { return 1 + 0.1 * rate * std::log(std::max(factor, 1.0)); };
  const double own = rope.Number("mscale", 0, kMost, 0),
               all = rope.Number("mscale_all_dim", 0, kMost, 0);
  return rope.Number("attention_factor", kLeast, kMost,
                     own != 0 && all != 0 ? growth(own) / growth(all) : growth(1));
}

}  // namespace

Rope::Rope(const Settings& config, int64_t head_size, double usual_theta)
    : positions(config.Count("max_position_embeddings")) {
  // Transformers 4 writes rope_scaling beside rope_theta, and 5 has both in rope_parameters.
  const nlohmann::json object =
      config.Get("rope_scaling", config.Get("rope_parameters", nlohmann::json::object()));
  PADDLE_ENFORCE(object.is_object(), "rope_scaling or rope_parameters is %s, not an object",
                 object.dump());
  const Settings rope(object);
  for (const Settings* settings : {&config, &rope})
    settings->RequireUsual("partial_rotary_factor", 1);
  const double theta =
      rope.Number("rope_theta", 2, kMost, config.Number("rope_theta", 2, kMost, usual_theta));
  constexpr const char* kTrained = "original_max_position_embeddings";
  const auto trained_length =
      static_cast<double>(config.Count(kTrained, rope.Count(kTrained, positions)));
  const auto size = static_cast<double>(head_size);

  const nlohmann::json type = rope.Get("rope_type", rope.Get("type", "default"));
  PADDLE_ENFORCE(type == "default" || type == "linear" || type == "llama3" || type == "yarn",
                 "rope_type is %s, but only default, linear, llama3 and yarn are supported",
                 type.dump());
  const double factor = type == "default" ? 1 : rope.Number("factor", kLeast, 1e4);
  Blend blend = [](double /*pair*/, double /*frequency*/) { return 1.0; };
  if (type == "llama3") blend = Llama3(rope, trained_length);
  if (type == "yarn") {
    blend = Yarn(rope, trained_length, theta, size);
    magnitude = YarnMagnitude(rope, factor);
    // Qwen's instructions add the scaling and leave max_position_embeddings as it was.
    positions = std::clamp<int64_t>(std::llround(factor * trained_length), positions, INT32_MAX);
  }
  for (int64_t i = 0; i < head_size / 2; ++i) {
    const auto pair = static_cast<double>(i);
    const double frequency = std::pow(theta, -2 * pair / size);
    const double slowed = std::clamp(blend(pair, frequency), 0.0, 1.0);
    frequencies.push_back(frequency * (1 - slowed + slowed / factor));
  }
}

std::vector<float> Rope::Table(int64_t rows) const {
  const size_t pairs = frequencies.size();
  std::vector<float> table(rows * 2 * pairs);
  for (int64_t position = 0; position < rows; ++position) {
    float* row = &table[position * 2 * pairs];
    for (size_t pair = 0; pair < pairs; ++pair) {
      const double angle = static_cast<double>(position) * frequencies[pair];
      row[pair] = static_cast<float>(magnitude * std::cos(angle));
      row[pairs + pair] = static_cast<float>(magnitude * std::sin(angle));
    }
  }
  return table;
}

}  // namespace llm
