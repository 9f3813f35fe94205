#include "scheme.h"

#include <algorithm>
#include <cctype>
#include <tuple>

#include "files.h"

namespace llm {
namespace {

using example::Settings;
using nlohmann::json;
using Files = Scheme::Files;

// Writers differ in their use of capitals.
std::string Choice(const Settings& settings, const char* key, const json& usual,
                   const std::vector<std::string>& known) {
  const json value = settings.Get(key, usual);
  std::string name = value.is_string() ? value.get<std::string>() : "";
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  PADDLE_ENFORCE(std::count(known.begin(), known.end(), name) > 0,
                 "%s is %s, but must be one of %s", key, value.dump(), phi::JoinWithCommas(known));
  return name;
}

int Bits(const Settings& settings, const char* key) {
  const int64_t bits = settings.Count(key);
  PADDLE_ENFORCE(bits == 4 || bits == 8, "%s is %d, but only 4 and 8 are supported", key, bits);
  return static_cast<int>(bits);
}

int64_t Group(const Settings& settings) {
  if (settings.Get("group_size") == -1) return 0;
  const int64_t group = settings.Count("group_size", 128);
  PADDLE_ENFORCE(group % 32 == 0, "group_size is %d, but must be -1 or a multiple of 32", group);
  return group;
}

Scheme Gptq(const Settings& saved) {
  saved.RequireUsual("is_marlin_format", false);
  const char* key = saved.Has("checkpoint_format") ? "checkpoint_format" : "format";
  return {Choice(saved, key, "gptq", {"gptq", "gptq_v2"}) == "gptq" ? Files::kGptq : Files::kGptqV2,
          Bits(saved, "bits"),
          Group(saved),
          saved.Flag("sym", true),
          Activations::kUnquantized,
          saved.Flag("desc_act", false) && !saved.Flag("static_groups", false) && Group(saved) > 0};
}

Scheme Awq(const Settings& saved) {
  Choice(saved, saved.Has("version") ? "version" : "format", "gemm", {"gemm"});
  saved.RequireUsual("bits", 4);
  saved.RequireUsual("zero_point", true);
  return {Files::kAwq, 4, Group(saved), false};
}

// A stored input_scale goes unused: each row's own scale is at least as exact, and never clips.
Scheme Fp8(const Settings& saved) {
  Choice(saved, "activation_scheme", "dynamic", {"dynamic", "static"});
  saved.RequireUsual("fmt", "e4m3");
  saved.RequireUsual("weight_block_size", {128, 128});
  if (saved.Has("weight_block_size")) return {Files::kE4m3, 8, 128, true, Activations::kE4m3Groups};
  return {Files::kE4m3, 8, 0, true, Activations::kE4m3Rows};
}

Activations ActivationsOf(const Settings& group, Files files) {
  if (!group.Has("input_activations")) return Activations::kUnquantized;
  const Settings inputs(group.Get("input_activations"));
  PADDLE_ENFORCE(
      files == Files::kE4m3 && inputs.Get("type") == "float" && inputs.Get("num_bits") == 8,
      "input_activations are %s in %s bits, but only 8-bit floats are supported, and only "
      "with such weights",
      inputs.Get("type").dump(), inputs.Get("num_bits").dump());
  inputs.RequireUsual("group_size", 128);
  return Choice(inputs, "strategy", "tensor", {"tensor", "token", "group"}) == "group"
             ? Activations::kE4m3Groups
             : Activations::kE4m3Rows;
}

Scheme CompressedGroup(const Settings& group, const json& usual_format) {
  const Settings weights(group.Get("weights"));
  Scheme scheme;
  if (Choice(weights, "type", "int", {"int", "float"}) == "int") {
    Choice(group, "format", usual_format, {"pack-quantized"});
    const bool has_groups = Choice(weights, "strategy", nullptr, {"channel", "group"}) == "group";
    scheme = {Files::kPacked, Bits(weights, "num_bits"), has_groups ? Group(weights) : 0,
              weights.Flag("symmetric", true)};
    scheme.has_act_order = weights.Get("actorder") == "group";
  } else {
    Choice(group, "format", usual_format, {"float-quantized", "naive-quantized"});
    if (Choice(weights, "strategy", nullptr, {"tensor", "channel", "block"}) == "block")
      scheme.group = 128;
    weights.RequireUsual("num_bits", 8);
    weights.RequireUsual("symmetric", true);
    weights.RequireUsual("block_structure", {128, 128});
    scheme.files = Files::kE4m3;
  }
  scheme.activations = ActivationsOf(group, scheme.files);
  return scheme;
}

Scheme CompressedTensors(const Settings& saved) {
  Choice(saved, "quantization_status", "compressed", {"compressed", "frozen"});
  saved.RequireUsual("transform_config", json::object());
  if (saved.Has("sparsity_config"))
    Settings(saved.Get("sparsity_config")).RequireUsual("format", "dense");
  const json groups = saved.Get("config_groups");
  PADDLE_ENFORCE(groups.is_object() && !groups.empty(), "it has no config_groups");
  const auto scheme_of = [&](const json& group) {
    return CompressedGroup(Settings(group), saved.Get("format"));
  };
  const auto fields = [](const Scheme& s) {
    return std::tuple(s.files, s.bits, s.group, s.is_symmetric, s.activations);
  };
  const Scheme scheme = scheme_of(groups.front());
  for (const json& group : groups)
    PADDLE_ENFORCE(fields(scheme_of(group)) == fields(scheme),
                   "its config_groups mix several schemes, which is not supported");
  return scheme;
}

}  // namespace

Scheme SchemeOf(const Settings& config) {
  if (!config.Has("quantization_config")) return {};
  return example::Blaming("quantization_config", [&] {
    const Settings saved(config.Get("quantization_config"));
    const std::string method =
        Choice(saved, "quant_method", nullptr, {"gptq", "awq", "compressed-tensors", "fp8"});
    return (method == "gptq"  ? Gptq
            : method == "awq" ? Awq
            : method == "fp8" ? Fp8
                              : CompressedTensors)(saved);
  });
}

}  // namespace llm
