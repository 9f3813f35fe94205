#include "model.h"

#include "checkpoint.h"

namespace bert {
namespace {

using phi::DenseTensor;

std::string LayerName(int64_t index) { return phi::Sprintf("encoder.layer.%d.", index); }

class Loader {
 public:
  Loader(const phi::DeviceContext& ctx, const std::filesystem::path& folder, phi::DataType dtype)
      : saved_(ctx, folder, dtype) {
    // A model with a head keeps its encoder under this name.
    if (saved_.Has("bert.embeddings.word_embeddings.weight")) prefix_ = "bert.";
  }

  void RequireNoLayer(int64_t index) const {
    saved_.RequireNoMoreLayers(prefix_ + LayerName(index) + "output.dense.weight", index);
  }

  // The named tensors, which all have shape `dims`, one after another along the first axis.
  DenseTensor Stack(const std::vector<std::string>& names, const phi::DDim& dims) {
    std::vector<example::SavedTensor> parts;
    parts.reserve(names.size());
    for (const std::string& name : names) parts.push_back({prefix_ + name, dims});
    return saved_.Stack(parts);
  }

  Affine Norm(const std::string& name, int64_t width) {
    const bool is_from_tensorflow = saved_.Has(prefix_ + name + ".gamma");
    return {Stack({name + (is_from_tensorflow ? ".gamma" : ".weight")}, {width}),
            Stack({name + (is_from_tensorflow ? ".beta" : ".bias")}, {width})};
  }

  // Several layers that read the same input become one.
  Affine Linear(const std::vector<std::string>& names, int64_t inputs, int64_t outputs) {
    std::vector<std::string> weights, biases;
    for (const std::string& name : names) {
      weights.push_back(name + ".weight");
      biases.push_back(name + ".bias");
    }
    return {Stack(weights, {outputs, inputs}), Stack(biases, {outputs})};
  }

 private:
  example::Checkpoint saved_;
  std::string prefix_;
};

Layer LoadLayer(Loader& load, const Config& config, const std::string& layer) {
  const std::string self = layer + "attention.self.";
  const int64_t width = config.width;
  return {load.Linear({self + "query", self + "key", self + "value"}, width, width),
          load.Linear({layer + "attention.output.dense"}, width, width),
          load.Norm(layer + "attention.output.LayerNorm", width),
          load.Linear({layer + "intermediate.dense"}, width, config.inner_width),
          load.Linear({layer + "output.dense"}, config.inner_width, width),
          load.Norm(layer + "output.LayerNorm", width)};
}

}  // namespace

Model LoadModel(const phi::DeviceContext& ctx, const Config& config,
                const std::filesystem::path& folder, phi::DataType dtype) {
  Loader load(ctx, folder, dtype);
  const auto table = [&](const std::string& kind, int64_t rows) {
    return load.Stack({"embeddings." + kind + "_embeddings.weight"}, {rows, config.width});
  };
  Model model{config,
              table("word", config.vocabulary),
              table("position", config.positions),
              table("token_type", config.token_types),
              load.Norm("embeddings.LayerNorm", config.width),
              {}};
  for (int64_t i = 0; i < config.layers; ++i)
    model.layers.push_back(LoadLayer(load, config, LayerName(i)));
  load.RequireNoLayer(config.layers);
  return model;
}

}  // namespace bert
