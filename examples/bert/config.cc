#include "config.h"

#include "phi/phi.h"
#include "shallow_json.h"

namespace bert {
namespace {

using nlohmann::json;

json Parse(std::istream& file) try {
  return ParseShallowJson(file);
} catch (const json::exception& error) {
  PADDLE_THROW("it is cut short, or is not JSON in UTF-8: %s", error.what());
}

int64_t Count(const json& config, const char* key) {
  PADDLE_ENFORCE(config.contains(key), "it has no %s", key);
  const json& value = config[key];
  PADDLE_ENFORCE(value.is_number_integer() && value > 0 && value <= INT32_MAX,
                 "%s must be a positive whole number, but is %s", key, value.dump());
  return value;
}

// Transformers leaves out some settings that have their usual values.
json Setting(const json& config, const char* key, const json& usual) {
  return config.value(key, usual);
}

void RequireUsual(const json& config, const char* key, const json& usual) {
  PADDLE_ENFORCE(Setting(config, key, usual) == usual, "%s is %s, but only %s is supported", key,
                 config[key].dump(), usual.dump());
}

std::string ActivationNamed(const json& name) {
  if (name == "gelu" || name == "relu") return name;
  PADDLE_ENFORCE(name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh",
                 "hidden_act is %s, but only GELU and ReLU are supported", name.dump());
  return "gelu_tanh";
}

}  // namespace

Config ReadConfig(std::istream& file) {
  const json config = Parse(file);
  PADDLE_ENFORCE(config.is_object(), "it must hold a JSON object, not %s", config.type_name());
  RequireUsual(config, "model_type", "bert");
  RequireUsual(config, "position_embedding_type", "absolute");
  RequireUsual(config, "is_decoder", false);
  const json epsilon = Setting(config, "layer_norm_eps", 1e-12);
  PADDLE_ENFORCE(epsilon.is_number() && epsilon >= 0 && epsilon <= 1,
                 "layer_norm_eps must be a number from 0 to 1, but is %s", epsilon.dump());

  Config read{Count(config, "vocab_size"),
              Count(config, "max_position_embeddings"),
              Count(config, "type_vocab_size"),
              Count(config, "hidden_size"),
              Count(config, "intermediate_size"),
              Count(config, "num_attention_heads"),
              Count(config, "num_hidden_layers"),
              epsilon,
              ActivationNamed(Setting(config, "hidden_act", "gelu"))};
  PADDLE_ENFORCE(read.width % read.heads == 0 && read.width / read.heads <= 128,
                 "num_attention_heads, %d, must divide hidden_size, %d, into heads of at most 128",
                 read.heads, read.width);
  return read;
}

}  // namespace bert
