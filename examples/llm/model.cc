#include "model.h"

#include <functional>

#include "checkpoint.h"

namespace llm {
namespace {

using example::SavedTensor;
using phi::DenseTensor;
// Gives the tensors one after another along their first axis.
using Source = std::function<DenseTensor(const std::vector<SavedTensor>&)>;

constexpr const char* kEmbeddings = "model.embed_tokens.weight";
constexpr const char* kHead = "lm_head.weight";

struct Part {
  std::string name;
  int64_t outputs;
};

// Several layers that read the same input become one.
Linear Join(const Source& source, const std::vector<Part>& parts, int64_t inputs, bool has_bias) {
  std::vector<SavedTensor> weights, biases;
  for (const Part& part : parts) {
    weights.push_back({part.name + ".weight", {part.outputs, inputs}});
    biases.push_back({part.name + ".bias", {part.outputs}});
  }
  Linear linear{source(weights), {}};
  if (has_bias) linear.bias = source(biases);
  return linear;
}

std::string LayerName(int64_t index) { return phi::Sprintf("model.layers.%d.", index); }

Layer MakeLayer(const Source& source, const Config& c, const std::string& name) {
  const std::string attention = name + "self_attn.", mlp = name + "mlp.";
  const int64_t queries = c.heads * c.head_size, keys = c.key_heads * c.head_size;
  Layer layer;
  layer.attention_norm = source({{name + "input_layernorm.weight", {c.width}}});
  layer.qkv = Join(
      source,
      {{attention + "q_proj", queries}, {attention + "k_proj", keys}, {attention + "v_proj", keys}},
      c.width, c.has_qkv_bias);
  if (c.has_qk_norm) {
    layer.q_norm = source({{attention + "q_norm.weight", {c.head_size}}});
    layer.k_norm = source({{attention + "k_norm.weight", {c.head_size}}});
  }
  layer.attention_out =
      Join(source, {{attention + "o_proj", c.width}}, queries, c.has_attention_out_bias);
  layer.mlp_norm = source({{name + "post_attention_layernorm.weight", {c.width}}});
  layer.gate_and_up =
      Join(source, {{mlp + "gate_proj", c.inner_width}, {mlp + "up_proj", c.inner_width}}, c.width,
           c.has_mlp_bias);
  layer.down = Join(source, {{mlp + "down_proj", c.width}}, c.inner_width, c.has_mlp_bias);
  return layer;
}

Model MakeModel(const Source& source, const Config& config, const char* embeddings,
                bool has_own_head) {
  const phi::DDim table = {config.vocabulary, config.width};
  Model model{config, source({{embeddings, table}}), {}, {}, {}};
  for (int64_t i = 0; i < config.layers(); ++i)
    model.layers.push_back(MakeLayer(source, config, LayerName(i)));
  model.out_norm = source({{"model.norm.weight", {config.width}}});
  model.head.weight = has_own_head ? source({{kHead, table}}) : model.embeddings;
  return model;
}

}  // namespace

Model LoadModel(const phi::DeviceContext& ctx, const Config& config,
                const std::filesystem::path& folder, phi::DataType dtype) {
  example::Checkpoint saved(ctx, folder, dtype);
  saved.RequireNoMoreLayers(LayerName(config.layers()) + "input_layernorm.weight", config.layers());
  // Tied weights may be saved under either name. A fine-tuned model may even have two that differ.
  const bool is_tied = config.has_tied_head && !(saved.Has(kEmbeddings) && saved.Has(kHead));
  return MakeModel([&](const std::vector<SavedTensor>& parts) { return saved.Stack(parts); },
                   config, is_tied && saved.Has(kHead) ? kHead : kEmbeddings, !is_tied);
}

Model RandomModel(const phi::DeviceContext& ctx, const Config& config, phi::DataType dtype) {
  int seed = 0;
  const auto noise = [&](const std::vector<SavedTensor>& parts) {
    std::vector<int64_t> shape = phi::vectorize(parts[0].dims);
    for (size_t i = 1; i < parts.size(); ++i) shape[0] += parts[i].dims[0];
    const bool is_norm = parts[0].name.find("norm") != std::string::npos;
    DenseTensor tensor;
    phi::FindOp("gaussian")(ctx, {},
                            {phi::IntArray(shape),
                             {"mean", is_norm ? 1.0F : 0.0F},
                             {"std", 0.02F},
                             {"seed", ++seed},
                             {"dtype", dtype}},
                            {&tensor});
    return tensor;
  };
  return MakeModel(noise, config, kEmbeddings, !config.has_tied_head);
}

}  // namespace llm
