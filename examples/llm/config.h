#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "rope.h"
#include "scheme.h"

namespace llm {

struct Experts {
  std::vector<bool> in_layer;
  int64_t count = 0;
  int top_k = 0;
  int64_t inner_width = 0;
  bool renormalizes = true;
};

// A decoder in Llama's shape. The other families differ from it only in these settings.
struct Config {
  // Throws, naming the cause, for any other model.
  explicit Config(const example::Settings& saved);

  int64_t layers() const { return static_cast<int64_t>(windows.size()); }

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
  Experts experts;
  Scheme scheme;
  // Only Granite has others than these.
  float attention_scale;  // 1 / sqrt(head_size)
  float embedding_scale = 1;
  float branch_scale = 1;  // of all that joins the residual
  float logit_scale = 1;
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
