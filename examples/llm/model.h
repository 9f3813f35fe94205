#pragma once

#include <filesystem>
#include <vector>

#include "config.h"
#include "phi/phi.h"

namespace llm {

struct Linear {
  phi::DenseTensor weight;  // [outputs, inputs]
  phi::optional<phi::DenseTensor> bias;
};

struct Layer {
  phi::DenseTensor attention_norm;
  Linear qkv;
  phi::optional<phi::DenseTensor> q_norm, k_norm;
  Linear attention_out;
  phi::DenseTensor mlp_norm;
  Linear gate_and_up;
  Linear down;
};

struct Model {
  Config config;
  phi::DenseTensor embeddings;
  std::vector<Layer> layers;
  phi::DenseTensor out_norm;
  Linear head;
};

// From a Hugging Face folder onto the context's device, in `dtype`. Errors name the file.
Model LoadModel(const phi::DeviceContext& ctx, const Config& config,
                const std::filesystem::path& folder, phi::DataType dtype);
// With seeded noise for weights, to time a model's shapes without its files.
Model RandomModel(const phi::DeviceContext& ctx, const Config& config, phi::DataType dtype);

}  // namespace llm
