#pragma once

#include <filesystem>
#include <vector>

#include "config.h"
#include "phi/phi.h"

namespace bert {

struct Affine {
  phi::DenseTensor weight;  // a norm's is [outputs], and a product's [outputs, inputs]
  phi::DenseTensor bias;
};

struct Layer {
  Affine qkv;
  Affine attention_out;
  Affine attention_norm;
  Affine widen;
  Affine narrow;
  Affine out_norm;
};

struct Model {
  Config config;
  phi::DenseTensor words;
  phi::DenseTensor positions;
  phi::DenseTensor token_types;
  Affine embedding_norm;
  std::vector<Layer> layers;
};

// From a Hugging Face folder onto the context's device, in `dtype`. Errors name the file.
Model LoadModel(const phi::DeviceContext& ctx, const Config& config,
                const std::filesystem::path& folder, phi::DataType dtype);

}  // namespace bert
