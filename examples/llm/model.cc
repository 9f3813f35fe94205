#include "model.h"

namespace llm {
namespace {

constexpr const char* kEmbeddings = "model.embed_tokens.weight";

std::string LayerName(int64_t index) { return phi::Sprintf("model.layers.%d.", index); }

void AddAttention(Weights& from, const Config& c, const Split& split, const std::string& name,
                  Layer* layer) {
  const Share queries = split.heads * c.head_size, keys = split.key_heads * c.head_size;
  layer->qkv =
      from.Join({{name + "q_proj", queries}, {name + "k_proj", keys}, {name + "v_proj", keys}},
                c.width, c.has_qkv_bias);
  if (c.has_qk_norm) {
    layer->q_norm = from.Stack({{name + "q_norm.weight", {c.head_size}}});
    layer->k_norm = from.Stack({{name + "k_norm.weight", {c.head_size}}});
  }
  layer->k_scale = from.CacheScale({name + "k_scale", name + "k_proj.k_scale", name + "kv_scale"});
  layer->v_scale = from.CacheScale({name + "v_scale", name + "v_proj.v_scale", name + "kv_scale"});
  layer->attention_out = from.Join({{name + "o_proj", c.width}}, queries, c.has_attention_out_bias);
}

// Each family has its own names. Transformers 5 may also save all of a layer's experts as one
// tensor.
void AddExperts(Weights& from, const Config& c, const Split& split, const std::string& name,
                Layer* layer) {
  const Experts& e = c.experts;
  const bool is_mixtral = c.family == "mixtral" && !from.Has(name + "mlp.gate.weight") &&
                          !from.Has(name + "mlp.gate.weight_packed");
  const std::string moe =
      name + (is_mixtral || c.family == "granitemoe" ? "block_sparse_moe." : "mlp.");
  const char* router = c.family != "granitemoe"          ? "gate"
                       : from.Has(moe + "router.weight") ? "router"
                                                         : "router.layer";
  layer->router = from.JoinAsSaved({{moe + router, e.count}}, c.width);

  if (const bool is_fused = from.Has(moe + "experts.gate_up_proj");
      is_fused || c.family == "granitemoe") {
    layer->gate_and_up =
        from.FusedExperts(ShareOf(moe + (is_fused ? "experts.gate_up_proj" : "input_linear.weight"),
                                  {e.count, 2 * e.inner_width, c.width}, 0, split.experts));
    layer->down =
        from.FusedExperts(ShareOf(moe + (is_fused ? "experts.down_proj" : "output_linear.weight"),
                                  {e.count, c.width, e.inner_width}, 0, split.experts));
    return;
  }
  std::vector<Part> gates_and_ups, downs;
  for (int64_t i = split.experts.begin; i < split.experts.end(); ++i) {
    const std::string expert = phi::Sprintf("%sexperts.%d.", moe, i);
    gates_and_ups.push_back({expert + (is_mixtral ? "w1" : "gate_proj"), e.inner_width});
    gates_and_ups.push_back({expert + (is_mixtral ? "w3" : "up_proj"), e.inner_width});
    downs.push_back({expert + (is_mixtral ? "w2" : "down_proj"), c.width});
  }
  layer->gate_and_up = from.JoinExperts(gates_and_ups, c.width, split.experts.size);
  layer->down = from.JoinExperts(downs, e.inner_width, split.experts.size);
}

Layer MakeLayer(Weights& from, const Config& c, const Split& split, int64_t index) {
  const std::string name = LayerName(index), mlp = name + "mlp.";
  Layer layer;
  layer.attention_norm = from.Stack({{name + "input_layernorm.weight", {c.width}}});
  AddAttention(from, c, split, name + "self_attn.", &layer);
  layer.mlp_norm = from.Stack({{name + "post_attention_layernorm.weight", {c.width}}});
  if (c.experts.in_layer[index]) {
    AddExperts(from, c, split, name, &layer);
  } else {
    layer.gate_and_up =
        from.Join({{mlp + "gate_proj", split.inner_width}, {mlp + "up_proj", split.inner_width}},
                  c.width, c.has_mlp_bias);
    layer.down = from.Join({{mlp + "down_proj", c.width}}, split.inner_width, c.has_mlp_bias);
  }
  return layer;
}

Model MakeModel(Weights from, const Config& config, const Split& split) {
  // Tied weights may be saved under either name. A fine-tuned model may even have two that differ.
  constexpr const char* kHead = "lm_head.weight";
  const bool is_tied = config.has_tied_head && !(from.Has(kEmbeddings) && from.Has(kHead));
  const char* embeddings = is_tied && from.Has(kHead) ? kHead : kEmbeddings;
  const phi::DDim dims = {config.vocabulary, config.width};
  std::vector<example::SavedTensor> rows = {ShareOf(embeddings, dims, 0, split.words)};
  if (split.ranks > 1) rows.push_back(ShareOf(embeddings, dims, 0, {config.vocabulary, 0, 1}));
  Model model{config, split, from.cache_dtype(), from.Stack(rows), {}, {}, {}};
  for (int64_t i = 0; i < config.layers(); ++i)
    model.layers.push_back(MakeLayer(from, config, split, i));
  model.out_norm = from.Stack({{"model.norm.weight", {config.width}}});
  model.head = is_tied ? Linear{model.embeddings.Slice(0, split.words.size)}
                       : from.JoinAsSaved({{"lm_head", split.words}}, config.width);
  return model;
}

}  // namespace

Model LoadModel(const phi::DeviceContext& ctx, const Config& config, const Split& split,
                const std::filesystem::path& folder, Storage storage) {
  example::Checkpoint saved(ctx, folder, storage.dtype);
  saved.RequireNoMoreLayers(LayerName(config.layers()) + "input_layernorm.weight", config.layers());
  return MakeModel({ctx, &saved, config.scheme, storage}, config, split);
}

Model RandomModel(const phi::DeviceContext& ctx, const Config& config, const Split& split,
                  Storage storage) {
  return MakeModel({ctx, nullptr, config.scheme, storage}, config, split);
}

}  // namespace llm
