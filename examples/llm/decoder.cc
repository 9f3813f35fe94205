#include "decoder.h"

#include <algorithm>
#include <cmath>

#include "device.h"

namespace llm {

using phi::DenseTensor;

Decoder::Decoder(phi::DeviceContext& ctx, Model model, const Limits& limits)
    : ctx_(ctx), model_(std::move(model)), products_(ctx), in_(ctx, limits, model_.split.words) {
  Allocate(limits);
}

void Decoder::Forward() {
  const Config& c = model_.config;
  const auto rows = [&](const DenseTensor& buffer) { return buffer.Slice(0, shape_.tokens); };
  DenseTensor hidden = rows(hidden_), normed = rows(normed_), qkv = rows(qkv_);
  const DenseTensor attended = rows(attended_);

  embedding_(ctx_, {in_.tokens, model_.embeddings}, {is_split() ? model_.split.words.size : -1},
             {&hidden});
  if (is_split()) all_reduce_(ctx_, {hidden}, {}, {&hidden});
  if (c.embedding_scale != 1) scale_(ctx_, {hidden}, {c.embedding_scale}, {&hidden});
  Branch branch;
  for (int64_t i = 0; i < c.layers(); ++i) {
    const Layer& layer = model_.layers[i];
    products_.Multiply(
        products_.Normalize(&hidden, branch, layer.attention_norm, c.epsilon, layer.qkv, &normed),
        layer.qkv, &qkv);
    Attend(i, qkv, attended);
    branch = FeedForward(layer, AddProduct(attended, layer.attention_out, &hidden), &hidden);
  }
  if (branch && is_split()) all_reduce_(ctx_, {branch}, {}, {branch.get_ptr()});
  if (branch) add_(ctx_, {hidden, branch}, {}, {&hidden});

  // Only each sequence's last token needs logits.
  DenseTensor last = last_hidden_.Slice(0, shape_.sequences);
  if (!shape_.IsDecode()) embedding_(ctx_, {in_.last_tokens, hidden}, {}, {&last});
  MakeLogits(products_.Normalize(shape_.IsDecode() ? &hidden : &last, {}, model_.out_norm,
                                 c.epsilon, model_.head, &last));
  Sample();
}

Decoder::Branch Decoder::AddProduct(const DenseTensor& x, const Linear& linear,
                                    DenseTensor* hidden) {
  DenseTensor out = is_split() ? branch_.Slice(0, shape_.tokens) : *hidden;
  products_.Multiply(products_.Prepare(x, linear), linear, &out,
                     {"", model_.config.branch_scale, /*adds=*/!is_split()});
  return is_split() ? Branch(out) : Branch();
}

Decoder::Branch Decoder::FeedForward(const Layer& layer, const Branch& attended,
                                     DenseTensor* hidden) {
  const Config& c = model_.config;
  DenseTensor normed = normed_.Slice(0, shape_.tokens);
  // The router and the experts may take their input in different forms, so it stays unquantised.
  const Input in = products_.Normalize(hidden, attended, layer.mlp_norm, c.epsilon,
                                       layer.router ? Linear() : layer.gate_and_up, &normed);
  if (layer.router) return experts_->Run(*layer.router, layer, normed);
  DenseTensor inner = inner_.Slice(0, shape_.tokens);
  products_.Multiply(in, layer.gate_and_up, &inner, {"swiglu"});
  return AddProduct(inner, layer.down, hidden);
}

void Decoder::Attend(int64_t index, const DenseTensor& qkv, const DenseTensor& out) {
  const Config& c = model_.config;
  const Layer& layer = model_.layers[index];
  Cache& cache = caches_[index];
  const DenseTensor heads = phi::Reshaped(qkv, {shape_.tokens, -1, c.head_size});
  const int64_t queries = model_.split.heads.size, keys = model_.split.key_heads.size;
  DenseTensor q = phi::Narrow(heads, 1, 0, queries);
  const DenseTensor k = phi::Narrow(heads, 1, queries, queries + keys);
  const DenseTensor v = phi::Narrow(heads, 1, queries + keys, queries + 2 * keys);
  rope_cache_append_(ctx_,
                     {q, k, v, in_.positions, cos_sin_, in_.slots, cache.keys, cache.values,
                      layer.q_norm, layer.k_norm, layer.k_scale, layer.v_scale},
                     {{"epsilon", c.epsilon}}, {&q, &cache.keys, &cache.values});
  DenseTensor out_heads = phi::Reshaped(out, q.dims());
  paged_attention_(ctx_,
                   {q,
                    cache.keys,
                    cache.values,
                    in_.tables,
                    in_.offsets,
                    in_.lengths,
                    {},
                    layer.k_scale,
                    layer.v_scale},
                   {{"scale", c.attention_scale}, {"window", c.windows[index]}}, {&out_heads});
}

// Every rank gathers all the logits, and so draws the same tokens.
void Decoder::MakeLogits(const Input& in) {
  const Split& split = model_.split;
  const int64_t rows = shape_.sequences;
  const DenseTensor padded = (is_split() ? own_logits_ : logits_).Slice(0, rows);
  DenseTensor own = phi::Narrow(padded, 1, 0, split.words.size);
  products_.Multiply(in, model_.head, &own, {"", model_.config.logit_scale});
  if (!is_split()) return;
  DenseTensor by_rank = gathered_logits_.Slice(0, split.ranks * rows),
              by_row = phi::Reshaped(logits_.Slice(0, rows), {rows, split.ranks, -1});
  all_gather_(ctx_, {padded}, {split.ranks}, {&by_rank});
  transpose_(ctx_, {phi::Reshaped(by_rank, {split.ranks, rows, -1})}, {std::vector<int>{1, 0, 2}},
             {&by_row});
}

DenseTensor Decoder::Logits(int64_t begin, int64_t end) const {
  return phi::Narrow(logits_.Slice(begin, end), 1, 0, model_.config.vocabulary);
}

void Decoder::Sample() {
  DenseTensor logits = Logits(0, shape_.sequences), drawn = drawn_.Slice(0, shape_.sequences);
  if (shape_.has_penalties)
    penalize_logits_(ctx_, {logits, in_.histories, in_.lengths, {}, in_.repetitions}, {},
                     {&logits});
  sample_logits_(
      ctx_, {logits, in_.temperatures, in_.top_ks, in_.top_ps, in_.min_ps, in_.seeds, in_.draws},
      {}, {&drawn});
}

std::vector<int32_t> Decoder::Step(const std::vector<Chunk>& chunks) {
  shape_ = StepShape(chunks);
  in_.Upload(chunks, shape_);
  Repeat();

  DenseTensor drawn;
  phi::Copy(ctx_, drawn_.Slice(0, static_cast<int64_t>(chunks.size())), phi::CPUPlace(),
            /*blocking=*/true, &drawn);
  std::vector<int32_t> tokens(drawn.data<int64_t>(), drawn.data<int64_t>() + drawn.numel());
  // A row of NaN gives token 0, so other steps are spared a second wait.
  if (std::count(tokens.begin(), tokens.end(), 0) > 0 && ctx_.TakeDataFaults() != 0) {
    for (size_t row = 0; row < tokens.size(); ++row) {
      if (tokens[row] == 0 && std::isnan(LogitsOf(static_cast<int64_t>(row))[0])) tokens[row] = -1;
    }
  }
  return tokens;
}

// A prefill is long enough to hide the host's time, and its shape seldom comes twice.
void Decoder::Repeat() {
  const phi::GPUContext* gpu = example::AsGpu(ctx_);
  if (gpu == nullptr || !shape_.IsDecode()) return Forward();
  // NCCL connects its peers on first use, which is best not left to a capture.
  if (is_split() && graphs_.count(shape_) == 0) Forward();
  graphs_.try_emplace(shape_, *gpu, std::function<void()>([this] { Forward(); }))
      .first->second.Replay();
}

std::vector<float> Decoder::LogitsOf(int64_t chunk) const {
  return example::DownloadAsFloats(ctx_, Logits(chunk, chunk + 1));
}

void Decoder::Allocate(const Limits& limits) {
  const Config& c = model_.config;
  const Split& split = model_.split;
  const int64_t heads = split.heads.size, key_heads = split.key_heads.size;
  const int64_t sequences = StepShape::PaddedBatch(limits.sequences);
  const int64_t tokens = std::max(limits.step_tokens, sequences);
  const phi::DataType dtype = model_.embeddings.dtype();
  const auto allocate = [&](const phi::DDim& dims) { return example::Allocate(ctx_, dims, dtype); };
  hidden_ = allocate({tokens, c.width});
  normed_ = allocate({tokens, c.width});
  qkv_ = allocate({tokens, (heads + 2 * key_heads) * c.head_size});
  attended_ = allocate({tokens, heads * c.head_size});
  inner_ = allocate({tokens, split.inner_width.size});
  last_hidden_ = allocate({sequences, c.width});
  ctx_.Alloc<float>(&logits_.Resize({sequences, split.ranks * split.padded_words}));
  if (is_split()) {
    branch_ = allocate({tokens, c.width});
    ctx_.Alloc<float>(&own_logits_.Resize({sequences, split.padded_words}));
    ctx_.Alloc<float>(&gathered_logits_.Resize({split.ranks * sequences, split.padded_words}));
  }
  ctx_.Alloc<int64_t>(&drawn_.Resize({sequences}));
  example::Upload(ctx_, c.rope.Table(limits.context), {limits.context, c.head_size}, &cos_sin_);
  // Attention never lets a slot that was not written reach a result, so the cache is not cleared.
  const phi::DDim cache = {limits.pages, kPageSize, key_heads, c.head_size};
  for (const Layer& layer : model_.layers) {
    caches_.push_back({example::Allocate(ctx_, cache, model_.cache_dtype),
                       example::Allocate(ctx_, cache, model_.cache_dtype)});
    products_.Reserve(layer.qkv, normed_);
    products_.Reserve(layer.attention_out, attended_);
    if (layer.router) continue;
    products_.Reserve(layer.gate_and_up, normed_);
    products_.Reserve(layer.down, inner_);
  }
  products_.Reserve(model_.head, last_hidden_);
  if (c.experts.count > 0)
    experts_ = std::make_unique<ExpertLayer>(ctx_, model_, normed_, &products_);

  const auto ints = [](const phi::DDim& dims) {
    return DenseTensor(phi::DenseTensorMeta(phi::DataType::INT32, dims));
  };
  const size_t for_attention = paged_attention_.WorkspaceBytes(
      ctx_,
      {phi::Reshaped(attended_, {tokens, heads, c.head_size}), caches_[0].keys, caches_[0].values,
       ints({sequences, 2 * PagesFor(limits.context)}), ints({sequences + 1}), ints({sequences})},
      {{"scale", 1.0F}});
  const size_t bytes = std::max({for_attention, products_.workspace_bytes(),
                                 experts_ ? experts_->workspace_bytes() : 0,
                                 is_split() ? all_reduce_.WorkspaceBytes(ctx_, {hidden_}, {}) : 0});
  ctx_.SetWorkspace(ctx_.Alloc<uint8_t>(&workspace_.Resize({static_cast<int64_t>(bytes)})), bytes);
}

}  // namespace llm
