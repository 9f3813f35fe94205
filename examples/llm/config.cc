// Where config.json is silent, a setting has the value that Transformers gives it in that family.
#include "config.h"

#include <cctype>

#include "files.h"

namespace llm {
namespace {

using example::Settings;
using nlohmann::json;

std::string FamilyOf(const Settings& saved) {
  const json type = saved.Get("model_type");
  PADDLE_ENFORCE(type == "llama" || type == "mistral" || type == "qwen2" || type == "qwen3",
                 "model_type is %s, but only llama, mistral, qwen2 and qwen3 are supported",
                 type.dump());
  std::string own_class = type.get<std::string>() + "ForCausalLM";
  own_class[0] = static_cast<char>(std::toupper(own_class[0]));
  saved.RequireUsual("architectures", json::array({own_class}));
  PADDLE_ENFORCE(!saved.Has("quantization_config"),
                 "it has a quantization_config, but quantised weights are not supported");
  saved.RequireUsual("hidden_act", "silu");
  saved.RequireUsual("is_causal", true);
  return type;
}

int64_t KeyHeads(const Settings& saved, const std::string& family, int64_t heads) {
  constexpr const char* kKey = "num_key_value_heads";
  const bool has_own_usual = family != "llama" && !saved.IsWritten(kKey);
  const int64_t key_heads =
      has_own_usual ? (family == "mistral" ? 8 : 32) : saved.Count(kKey, heads);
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
  const bool is_mistral = family == "mistral";
  if (family == "llama" || (!is_mistral && !saved.Flag("use_sliding_window", false)))
    return windows;

  const int64_t window =
      saved.Count("sliding_window", saved.IsWritten("sliding_window") ? 0 : 4096);
  const double first = is_mistral ? 0 : saved.Number("max_window_layers", 0, kMostLayers, 28);
  const json types = saved.Get("layer_types");
  PADDLE_ENFORCE(types.is_null() || (types.is_array() && types.size() == windows.size()),
                 "layer_types must list all %d layers", layers);
  for (int i = 0; i < layers; ++i) {
    const bool slides = types.is_null() ? i >= first : types[i] == "sliding_attention";
    PADDLE_ENFORCE(types.is_null() || slides || types[i] == "full_attention",
                   "layer_types names %s, which is not supported", types[i].dump());
    windows[i] = slides ? static_cast<int>(window) : 0;
  }
  return windows;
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
      rope(saved, head_size),
      windows(Windows(saved, family)),
      epsilon(static_cast<float>(saved.Number("rms_norm_eps", 0, 1, 1e-6))) {
  has_attention_out_bias =
      (family == "llama" || family == "qwen3") && saved.Flag("attention_bias", false);
  has_qkv_bias = has_attention_out_bias || family == "qwen2";
  has_mlp_bias = family == "llama" && saved.Flag("mlp_bias", false);
  has_qk_norm = family == "qwen3";
  has_tied_head = saved.Flag("tie_word_embeddings", false);
  is_saved_in_float16 = saved.Get("dtype", saved.Get("torch_dtype")) == "float16";
}

Config LoadConfig(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "config.json";
  return example::Blaming(path, [&] { return Config(Settings::Read(path)); });
}

}  // namespace llm
