#include "config.h"

#include "files.h"
#include "settings.h"

namespace bert {
namespace {

using nlohmann::json;

std::string ActivationNamed(const json& name) {
  if (name == "gelu" || name == "relu") return name;
  PADDLE_ENFORCE(name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh",
                 "hidden_act is %s, but only GELU and ReLU are supported", name.dump());
  return "gelu_tanh";
}

Config ConfigOf(const example::Settings& config) {
  config.RequireUsual("model_type", "bert");
  config.RequireUsual("position_embedding_type", "absolute");
  config.RequireUsual("is_decoder", false);
  Config read{config.Count("vocab_size"),
              config.Count("max_position_embeddings"),
              config.Count("type_vocab_size"),
              config.Count("hidden_size"),
              config.Count("intermediate_size"),
              config.Count("num_attention_heads"),
              config.Count("num_hidden_layers"),
              static_cast<float>(config.Number("layer_norm_eps", 0, 1, 1e-12)),
              ActivationNamed(config.Get("hidden_act", "gelu"))};
  PADDLE_ENFORCE(read.width % read.heads == 0 && read.width / read.heads <= 128,
                 "num_attention_heads, %d, must divide hidden_size, %d, into heads of at most 128",
                 read.heads, read.width);
  return read;
}

}  // namespace

Config LoadConfig(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "config.json";
  return example::Blaming(path, [&] { return ConfigOf(example::Settings::Read(path)); });
}

}  // namespace bert
