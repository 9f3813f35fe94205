#include "model.h"

#include "files.h"
#include "safetensors.h"

namespace bert {
namespace {

using phi::DenseTensor;

class Loader {
 public:
  Loader(const phi::DeviceContext& ctx, std::istream& file, phi::DataType dtype)
      : ctx_(ctx), file_(file), dtype_(dtype) {
    // A model with a head keeps its encoder under this name.
    if (file_.Has("bert.embeddings.word_embeddings.weight")) prefix_ = "bert.";
  }

  bool Has(const std::string& name) const { return file_.Has(prefix_ + name); }

  // The named tensors, which all have shape `dims`, one after another along the first axis.
  DenseTensor Stack(const std::vector<std::string>& names, const phi::DDim& dims) const {
    DenseTensor stack;
    for (int64_t i = 0, count = static_cast<int64_t>(names.size()); i < count; ++i) {
      DenseTensor saved = file_.Read(prefix_ + names[i]);
      PADDLE_ENFORCE(saved.dims() == dims, "%s has shape %s, but config.json implies %s", names[i],
                     saved.dims(), dims);
      phi::DDim stacked = dims;
      stacked[0] *= count;
      ctx_.Alloc(&stack.Resize(stacked), dtype_);
      DenseTensor part = stack.Slice(i * dims[0], (i + 1) * dims[0]);
      phi::Copy(ctx_, saved, ctx_.GetPlace(), /*blocking=*/true, &saved);
      cast_(ctx_, {saved}, {dtype_}, {&part});
    }
    return stack;
  }

  Affine Norm(const std::string& name, int64_t width) const {
    const bool is_from_tensorflow = Has(name + ".gamma");
    return {Stack({name + (is_from_tensorflow ? ".gamma" : ".weight")}, {width}),
            Stack({name + (is_from_tensorflow ? ".beta" : ".bias")}, {width})};
  }

  // Several layers that read the same input become one.
  Affine Linear(const std::vector<std::string>& names, int64_t inputs, int64_t outputs) const {
    std::vector<std::string> weights, biases;
    for (const std::string& name : names) {
      weights.push_back(name + ".weight");
      biases.push_back(name + ".bias");
    }
    Affine linear{{}, Stack(biases, {outputs})};
    transpose_(ctx_, {Stack(weights, {outputs, inputs})}, {std::vector<int>{1, 0}},
               {&linear.weight});
    return linear;
  }

 private:
  const phi::Op cast_ = phi::FindOp("cast");
  const phi::Op transpose_ = phi::FindOp("transpose");
  const phi::DeviceContext& ctx_;
  Safetensors file_;
  phi::DataType dtype_;
  std::string prefix_;
};

std::string LayerName(int64_t index) { return phi::Sprintf("encoder.layer.%d.", index); }

Layer LoadLayer(const Loader& load, const Config& config, const std::string& layer) {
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

Config LoadConfig(const std::filesystem::path& folder) {
  return ReadFile(folder / "config.json", ReadConfig);
}

Model LoadModel(const phi::DeviceContext& ctx, const std::filesystem::path& folder,
                phi::DataType dtype) {
  const Config config = LoadConfig(folder);
  return ReadFile(folder / "model.safetensors", [&](std::istream& file) {
    const Loader load(ctx, file, dtype);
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
    PADDLE_ENFORCE(!load.Has(LayerName(config.layers) + "output.dense.weight"),
                   "it has more layers than the %d in config.json", config.layers);
    return model;
  });
}

}  // namespace bert
