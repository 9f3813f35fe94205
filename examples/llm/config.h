#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "rope.h"

namespace llm {

// A decoder in Llama's shape. Mistral, Qwen2 and Qwen3 differ from it only in these settings.
struct Config {
  // Throws, naming the cause, for any other model.
  explicit Config(const example::Settings& saved);

  int64_t layers() const { return static_cast<int64_t>(windows.size()); }
  int64_t qkv_width() const { return (heads + 2 * key_heads) * head_size; }

  std::string family;
  int64_t vocabulary;
  int64_t width;
  int64_t inner_width;
  int64_t heads;
  int64_t key_heads;
  int64_t head_size;
  Rope rope;
  std::vector<int> windows;  // of each layer's attention; 0 for none
  float epsilon;
  bool has_qkv_bias;
  bool has_attention_out_bias;
  bool has_mlp_bias;
  bool has_qk_norm;
  bool has_tied_head;
  bool is_saved_in_float16;
};

// From a Hugging Face folder's config.json. Errors name the file.
Config LoadConfig(const std::filesystem::path& folder);

}  // namespace llm
