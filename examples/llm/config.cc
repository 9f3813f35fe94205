// Where config.json is silent, a setting has the value that Transformers gives it in that family.
#include "config.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "files.h"

namespace llm {
namespace {

using example::Settings;
using nlohmann::json;

// Mixtral is Mistral with experts, and so on.
bool IsOfMistral(const std::string& family) { return family == "mistral" || family == "mixtral"; }
bool IsOfQwen3(const std::string& family) { return family == "qwen3" || family == "qwen3_moe"; }
bool IsOfLlama(const std::string& family) { return family == "llama" || family == "granitemoe"; }

std::string FamilyOf(const Settings& saved) {
  const std::map<std::string, std::string> classes = {
      {"llama", "Llama"},          {"mistral", "Mistral"}, {"qwen2", "Qwen2"},
      {"qwen3", "Qwen3"},          {"mixtral", "Mixtral"}, {"qwen3_moe", "Qwen3Moe"},
      {"granitemoe", "GraniteMoe"}};
  const json type = saved.Get("model_type");
  PADDLE_ENFORCE(type.is_string() && classes.count(type.get<std::string>()) > 0,
                 "model_type is %s, but only llama, mistral, qwen2, qwen3, mixtral, qwen3_moe and "
                 "granitemoe are supported",
                 type.dump());
  saved.RequireUsual("architectures",
                     json::array({classes.at(type.get<std::string>()) + "ForCausalLM"}));
  saved.RequireUsual("hidden_act", "silu");
  saved.RequireUsual("is_causal", true);
  return type;
}

int64_t KeyHeads(const Settings& saved, const std::string& family, int64_t heads) {
  constexpr const char* kKey = "num_key_value_heads";
  const bool has_own_usual = !IsOfLlama(family) && !saved.IsWritten(kKey);
  const int64_t key_heads = has_own_usual ? (IsOfMistral(family)     ? 8
                                             : family == "qwen3_moe" ? 4
                                                                     : 32)
                                          : saved.Count(kKey, heads);
  PADDLE_ENFORCE(heads % key_heads == 0, "%s, %d, must divide num_attention_heads, %d", kKey,
                 key_heads, heads);
  return key_heads;
}

int64_t HeadSize(const Settings& saved, int64_t usual) {
  const int64_t size = saved.Count("head_dim", usual);
  PADDLE_ENFORCE(size > 0 && size <= 256 && size % 2 == 0,
                 "head_dim must be even and at most 256, but is %d", size);
  return size;
}

std::vector<int> Windows(const Settings& saved, const std::string& family) {
  constexpr int64_t kMostLayers = 10000;
  const int64_t layers = saved.Count("num_hidden_layers");
  PADDLE_ENFORCE(layers <= kMostLayers, "num_hidden_layers must be at most %d, but is %d",
                 kMostLayers, layers);
  std::vector<int> windows(layers);
  if (IsOfLlama(family) || (!IsOfMistral(family) && !saved.Flag("use_sliding_window", false)))
    return windows;

  const int64_t window = saved.Count(
      "sliding_window", saved.IsWritten("sliding_window") || family == "mixtral" ? 0 : 4096);
  const double first = IsOfMistral(family) || family == "qwen3_moe"
                           ? 0
                           : saved.Number("max_window_layers", 0, kMostLayers, 28);
  // Transformers gives all layers of a mixture the one window, whatever layer_types says.
  const bool is_mixture = family == "mixtral" || family == "qwen3_moe";
  const json types = is_mixture ? json() : saved.Get("layer_types");
  PADDLE_ENFORCE(types.is_null() || (types.is_array() && types.size() == windows.size()),
                 "layer_types must list all %d layers", layers);
  for (int i = 0; i < layers; ++i) {
    const std::string type = types.is_null() ? "" : types[i].dump();
    const bool slides = types.is_null() ? i >= first : type == R"("sliding_attention")";
    PADDLE_ENFORCE(types.is_null() || slides || type == R"("full_attention")",
                   "layer_types names %s, which is not supported", type);
    windows[i] = slides ? static_cast<int>(window) : 0;
  }
  return windows;
}

Experts ExpertsOf(const Settings& saved, const std::string& family, int64_t layers) {
  const bool is_qwen = family == "qwen3_moe";
  Experts e{std::vector<bool>(layers, is_qwen || family == "mixtral" || family == "granitemoe")};
  if (!e.in_layer[0]) return e;
  e.count = saved.Count(saved.Has("num_experts") ? "num_experts" : "num_local_experts");
  e.top_k = static_cast<int>(saved.Count("num_experts_per_tok", is_qwen ? 8 : 2));
  PADDLE_ENFORCE(e.count <= 1024 && e.top_k <= std::min<int64_t>(e.count, 32),
                 "a token takes %d of %d experts, but it can take at most 32 of 1024", e.top_k,
                 e.count);
  e.inner_width = saved.Count(is_qwen ? "moe_intermediate_size" : "intermediate_size");
  if (!is_qwen) return e;
  e.renormalizes = saved.Flag("norm_topk_prob", false);
  const int64_t step = saved.Count("decoder_sparse_step", 1);
  const json dense = saved.Get("mlp_only_layers", json::array());
  for (int64_t i = 0; i < layers; ++i)
    e.in_layer[i] = (i + 1) % step == 0 && std::count(dense.begin(), dense.end(), json(i)) == 0;
  return e;
}

}  // namespace

Config::Config(const Settings& saved)
    : family(FamilyOf(saved)),
      vocabulary(saved.Count("vocab_size")),
      width(saved.Count("hidden_size")),
      inner_width(saved.Count("intermediate_size")),
      heads(saved.Count("num_attention_heads")),
      key_heads(KeyHeads(saved, family, heads)),
      head_size(HeadSize(saved, family == "qwen3" ? 128 : width / heads)),
      rope(saved, head_size, family == "mixtral" ? 1e6 : 1e4),
      windows(Windows(saved, family)),
      epsilon(static_cast<float>(
          saved.Number("rms_norm_eps", 0, 1, family == "mixtral" ? 1e-5 : 1e-6))),
      experts(ExpertsOf(saved, family, layers())),
      scheme(SchemeOf(saved)),
      attention_scale(1 / std::sqrt(static_cast<float>(head_size))) {
  if (family == "granitemoe") {
    const auto factor = [&](const char* key) {
      return static_cast<float>(saved.Number(key, 1e-6, 1e6, 1));
    };
    attention_scale = factor("attention_multiplier");
    embedding_scale = factor("embedding_multiplier");
    branch_scale = factor("residual_multiplier");
    logit_scale = 1 / factor("logits_scaling");
  }
  has_attention_out_bias =
      (IsOfLlama(family) || IsOfQwen3(family)) && saved.Flag("attention_bias", false);
  has_qkv_bias = has_attention_out_bias || family == "qwen2";
  has_mlp_bias = family == "llama" && saved.Flag("mlp_bias", false);
  has_qk_norm = IsOfQwen3(family);
  has_tied_head = saved.Flag("tie_word_embeddings", false);
  is_saved_in_float16 = saved.Get("dtype", saved.Get("torch_dtype")).dump() == R"("float16")";
}

Config LoadConfig(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "config.json";
  return example::Blaming(path, [&] { return Config(Settings::Read(path)); });
}

}  // namespace llm
