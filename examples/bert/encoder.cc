#include "encoder.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "device.h"

namespace bert {

using example::Upload;
using phi::DenseTensor;

Encoder::Encoder(phi::DeviceContext& ctx, Model model) : ctx_(ctx), model_(std::move(model)) {}

void Encoder::Forward(const phi::GPUGraph::Prefetch& prefetch) {
  Embed();
  for (const Layer& layer : model_.layers) {
    Linear(hidden_, layer.qkv, &qkv_);
    if (prefetch) PrefetchWeights(layer, prefetch);
    Attend();
    AddAndNormalize(attended_, layer.attention_out, layer.attention_norm);
    Linear(hidden_, layer.widen, &inner_, model_.config.activation);
    AddAndNormalize(inner_, layer.narrow, layer.out_norm);
  }
  segment_mean_(ctx_, {hidden_, offsets_}, {}, {&means_});
}

// A small batch spends its time waiting for weights, and leaves L2 room for the next four.
void Encoder::PrefetchWeights(const Layer& layer, const phi::GPUGraph::Prefetch& prefetch) const {
  std::vector weights = {&layer.attention_out.weight, &layer.widen.weight, &layer.narrow.weight};
  if (&layer != &model_.layers.back()) weights.push_back(&(&layer + 1)->qkv.weight);
  if (shape_.tokens <= 512 && layer.widen.weight.span_bytes() <= 6 << 20) prefetch(weights);
}

void Encoder::Embed() {
  const std::vector<const DenseTensor*> ids = {&words_, &positions_, &token_types_};
  const std::vector tables = {&model_.words, &model_.positions, &model_.token_types};
  const Affine& norm = model_.embedding_norm;
  DenseTensor out = phi::Reshaped(hidden_, {1, shape_.tokens, -1});
  embed_(ctx_, {ids, tables, norm.bias, norm.weight}, {model_.config.epsilon}, {&out});
}

void Encoder::Attend() {
  const int64_t heads = model_.config.heads, size = model_.config.width / heads;
  const int64_t rows = shape_.is_padded ? shape_.count : 1;
  DenseTensor qkv = phi::Reshaped(qkv_, {rows, -1, 3, heads, size});
  DenseTensor out = phi::Reshaped(attended_, {rows, -1, heads, size});
  const auto part = [&](int which) { return phi::Select(qkv, /*axis=*/-3, which); };
  if (shape_.is_padded) {
    return flash_attn_(ctx_, {part(0), part(1), part(2), {}, key_bias_}, {}, {&out});
  }
  qkv = phi::Select(qkv, 0, 0);
  out = phi::Select(out, 0, 0);
  flash_attn_unpadded_(ctx_, {part(0), part(1), part(2), offsets_, offsets_},
                       {{"max_seqlen_q", shape_.longest},
                        {"max_seqlen_k", shape_.longest},
                        {"scale", 1 / std::sqrt(static_cast<float>(size))}},
                       {&out});
}

void Encoder::Linear(const DenseTensor& x, const Affine& layer, DenseTensor* out,
                     const std::string& activation) const {
  linear_(ctx_, {x, layer.weight, layer.bias}, {{"activation", activation}}, {out});
}

void Encoder::AddAndNormalize(const DenseTensor& x, const Affine& layer, const Affine& norm) {
  linear_(ctx_, {x, layer.weight, layer.bias, hidden_}, {}, {&hidden_});
  layer_norm_(ctx_, {hidden_, norm.weight, norm.bias}, {model_.config.epsilon}, {&hidden_});
}

void Encoder::AllocateActivations() {
  const Config& config = model_.config;
  const int64_t tokens = shape_.tokens, width = config.width;
  const auto allocate = [&](DenseTensor& tensor, const phi::DDim& dims) {
    ctx_.Alloc(&tensor.Resize(dims), model_.words.dtype());
  };
  allocate(hidden_, {tokens, width});
  allocate(means_, {offsets_.numel() - 1, width});

  // Attention is over before the feed-forward step begins. In one block, they take less of L2.
  allocate(block_, {tokens * std::max(4 * width, config.inner_width)});
  const auto part = [&](int64_t begin, int64_t end) {
    return phi::Reshaped(block_.Slice(tokens * begin, tokens * end), {tokens, -1});
  };
  qkv_ = part(0, 3 * width);
  attended_ = part(3 * width, 4 * width);
  inner_ = part(0, config.inner_width);
}

void Encoder::Load(const Batch& batch) {
  // Tensors keep their memory while it is large enough, so a graph's addresses stay good.
  const int64_t tokens = batch.tokens();
  Upload(ctx_, batch.words, {1, tokens}, &words_);
  Upload(ctx_, batch.positions, {1, tokens}, &positions_);
  Upload(ctx_, std::vector<int32_t>(tokens, 0), {1, tokens}, &token_types_);
  Upload(ctx_, batch.offsets, {batch.SegmentOf(batch.count) + 1}, &offsets_);
  if (batch.is_padded) {
    DenseTensor bias;
    Upload(ctx_, batch.key_bias, {batch.count, 1, 1, batch.longest}, &bias);
    cast_(ctx_, {bias}, {model_.words.dtype()}, {&key_bias_});
  }

  if (graph_ && std::tie(shape_.is_padded, shape_.count, shape_.longest, shape_.tokens) ==
                    std::tie(batch.is_padded, batch.count, batch.longest, tokens)) {
    return;
  }
  graph_.reset();
  shape_ = {batch.is_padded, batch.count, batch.longest, tokens};
  AllocateActivations();
  if (const auto* gpu = example::AsGpu(ctx_))
    graph_.emplace(*gpu, [this](const phi::GPUGraph::Prefetch& prefetch) { Forward(prefetch); });
}

void Encoder::Run() { graph_ ? graph_->Replay() : Forward(nullptr); }

}  // namespace bert
