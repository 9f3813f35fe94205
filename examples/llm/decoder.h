#pragma once

#include <map>
#include <memory>
#include <vector>

#include "expert_layer.h"
#include "model.h"
#include "phi/phi.h"
#include "step.h"

namespace llm {

// One step: the forward pass over a paged cache, and a token for each sequence. All its memory is
// taken at the start.
class Decoder {
 public:
  // It sets the context's workspace. With several ranks, all make the same calls, and get the same
  // tokens.
  Decoder(phi::DeviceContext& ctx, Model model, const Limits& limits);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { ctx_.SetWorkspace(nullptr, 0); }

  // Puts the chunks into the cache, and draws the token after each. That is -1 if its logits are
  // NaN.
  std::vector<int32_t> Step(const std::vector<Chunk>& chunks);
  // Does the last step's work on the device again, without waiting. It is what a benchmark times.
  void Repeat();
  // The last step's, for one of its chunks.
  std::vector<float> LogitsOf(int64_t chunk) const;

 private:
  using Branch = phi::optional<phi::DenseTensor>;
  struct Cache {
    phi::DenseTensor keys, values;  // [pages, page size, key heads, head size]
  };

  bool is_split() const { return model_.split.ranks > 1; }
  void Allocate(const Limits& limits);
  void Forward();
  void Attend(int64_t index, const phi::DenseTensor& qkv, const phi::DenseTensor& out);
  // These two add to `hidden` if they can. Experts, and ranks, return a branch for the next norm to
  // add.
  Branch AddProduct(const phi::DenseTensor& x, const Linear& linear, phi::DenseTensor* hidden);
  Branch FeedForward(const Layer& layer, const Branch& attended, phi::DenseTensor* hidden);
  void MakeLogits(const Input& in);
  phi::DenseTensor Logits(int64_t begin, int64_t end) const;
  void Sample();

  const phi::Op add_ = phi::FindOp("add");
  const phi::Op all_gather_ = phi::FindOp("all_gather");
  const phi::Op all_reduce_ = phi::FindOp("all_reduce");
  const phi::Op embedding_ = phi::FindOp("embedding");
  const phi::Op paged_attention_ = phi::FindOp("paged_attention");
  const phi::Op penalize_logits_ = phi::FindOp("penalize_logits");
  const phi::Op rope_cache_append_ = phi::FindOp("rope_cache_append");
  const phi::Op sample_logits_ = phi::FindOp("sample_logits");
  const phi::Op scale_ = phi::FindOp("scale");
  const phi::Op transpose_ = phi::FindOp("transpose");

  phi::DeviceContext& ctx_;
  const Model model_;
  Products products_;
  std::unique_ptr<ExpertLayer> experts_;
  phi::DenseTensor cos_sin_, workspace_;
  std::vector<Cache> caches_;  // of each layer
  // With rows for the largest step. All layers share them.
  phi::DenseTensor hidden_, normed_, qkv_, attended_, inner_, last_hidden_, logits_, drawn_;
  phi::DenseTensor branch_, own_logits_, gathered_logits_;  // only with several ranks
  StepInputs in_;
  StepShape shape_{{}};
  std::map<StepShape, phi::GPUGraph> graphs_;
};

}  // namespace llm
