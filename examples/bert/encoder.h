#pragma once

#include <optional>

#include "batch.h"
#include "model.h"
#include "phi/phi.h"

namespace bert {

// The forward pass. All layers share one set of activations, and all batches its memory.
class Encoder {
 public:
  Encoder(phi::DeviceContext& ctx, Model model);
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;

  // Copies the batch to the device. On a GPU, a new shape of batch is captured in a new graph.
  void Load(const Batch& batch);
  // Encodes the batch that was loaded, without waiting.
  void Run();

  const phi::DenseTensor& hidden() const { return hidden_; }  // [tokens, width]
  const phi::DenseTensor& means() const { return means_; }    // [segments, width]

 private:
  struct Shape {
    bool is_padded;
    int64_t count;
    int64_t longest;
    int64_t tokens;
  };

  void AllocateActivations();
  void Forward(const phi::GPUGraph::Prefetch& prefetch);
  void PrefetchWeights(const Layer& layer, const phi::GPUGraph::Prefetch& prefetch) const;
  void Embed();
  void Attend();
  void Linear(const phi::DenseTensor& x, const Affine& layer, phi::DenseTensor* out,
              const std::string& activation = "") const;
  void AddAndNormalize(const phi::DenseTensor& x, const Affine& layer, const Affine& norm);

  const phi::Op cast_ = phi::FindOp("cast");
  const phi::Op embed_ = phi::FindOp("fused_embedding_eltwise_layernorm");
  const phi::Op flash_attn_ = phi::FindOp("flash_attn");
  const phi::Op flash_attn_unpadded_ = phi::FindOp("flash_attn_unpadded");
  const phi::Op layer_norm_ = phi::FindOp("layer_norm");
  const phi::Op linear_ = phi::FindOp("linear");
  const phi::Op segment_mean_ = phi::FindOp("segment_mean");

  phi::DeviceContext& ctx_;
  const Model model_;
  Shape shape_{};
  phi::DenseTensor words_, positions_, token_types_, offsets_, key_bias_;
  phi::DenseTensor hidden_, means_, block_;
  phi::DenseTensor qkv_, attended_, inner_;  // views of block_
  std::optional<phi::GPUGraph> graph_;
};

}  // namespace bert
