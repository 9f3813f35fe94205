#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "config.h"
#include "phi/phi.h"
#include "weights.h"

namespace llm {

struct Layer {
  phi::DenseTensor attention_norm;
  Linear qkv;
  phi::optional<phi::DenseTensor> q_norm, k_norm;
  phi::optional<phi::DenseTensor> k_scale, v_scale;  // for an e4m3 cache
  Linear attention_out;
  phi::DenseTensor mlp_norm;
  std::optional<Linear> router;  // if there are experts
  Linear gate_and_up;
  Linear down;
};

struct Model {
  Config config;
  Split split;
  phi::DataType cache_dtype;
  // If they are shared, a last row stands for the other ranks' words, and is never read.
  phi::DenseTensor embeddings;
  std::vector<Layer> layers;
  phi::DenseTensor out_norm;
  Linear head;
};

// A rank's share, from a Hugging Face folder onto the context's device. Errors name the file.
Model LoadModel(const phi::DeviceContext& ctx, const Config& config, const Split& split,
                const std::filesystem::path& folder, Storage storage);
// With seeded noise for weights, to time a model's shapes without its files.
Model RandomModel(const phi::DeviceContext& ctx, const Config& config, const Split& split,
                  Storage storage);

}  // namespace llm
