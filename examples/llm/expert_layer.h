#pragma once

#include "model.h"
#include "products.h"

namespace llm {

// The feed-forward half of a layer that has experts. Nothing is read back, so one graph serves any
// routing. All layers share its buffers.
class ExpertLayer {
 public:
  // For steps with as many tokens as `normed` has rows.
  ExpertLayer(const phi::DeviceContext& ctx, const Model& model, const phi::DenseTensor& normed,
              Products* products);

  size_t workspace_bytes() const;
  // The sum over this rank's experts. It lasts until the next call.
  phi::DenseTensor Run(const Linear& router, const Layer& layer, const phi::DenseTensor& normed);

 private:
  const phi::Op moe_combine_ = phi::FindOp("moe_combine");
  const phi::Op moe_gate_ = phi::FindOp("moe_gate");
  const phi::Op moe_sort_ = phi::FindOp("moe_sort");
  const phi::Op scale_ = phi::FindOp("scale");

  const phi::DeviceContext& ctx_;
  const Config& config_;
  const Share own_;  // of the experts
  const Products& products_;
  phi::DenseTensor counts_, offsets_;
  phi::DenseTensor logits_, weights_, ids_, ranks_, combined_;  // with a row for each token
  phi::DenseTensor positions_, inner_, results_;                // and for each slot
};

}  // namespace llm
