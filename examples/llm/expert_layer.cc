#include "expert_layer.h"

#include "device.h"

namespace llm {

using phi::DataType;
using phi::DenseTensor;

ExpertLayer::ExpertLayer(const phi::DeviceContext& ctx, const Model& model,
                         const DenseTensor& normed, Products* products)
    : ctx_(ctx), config_(model.config), own_(model.split.experts), products_(*products) {
  using example::Allocate;
  const Experts& e = config_.experts;
  const int64_t tokens = normed.dims()[0], slots = tokens * e.top_k;
  counts_ = Allocate(ctx, {own_.size}, DataType::INT32);
  offsets_ = Allocate(ctx, {own_.size + 1}, DataType::INT32);
  logits_ = Allocate(ctx, {tokens, e.count}, DataType::FLOAT32);
  weights_ = Allocate(ctx, {tokens, e.top_k}, DataType::FLOAT32);
  ids_ = Allocate(ctx, {tokens, e.top_k}, DataType::INT32);
  ranks_ = Allocate(ctx, {tokens, e.top_k}, DataType::INT32);
  combined_ = Allocate(ctx, normed.dims(), normed.dtype());
  positions_ = Allocate(ctx, {slots}, DataType::INT32);
  inner_ = Allocate(ctx, {slots, e.inner_width}, normed.dtype());
  results_ = Allocate(ctx, {slots, config_.width}, normed.dtype());
  for (const Layer& layer : model.layers) {
    if (!layer.router) continue;
    products->Reserve(*layer.router, normed);
    products->ReserveForExperts(layer.gate_and_up, normed, {offsets_, positions_, e.top_k});
    products->ReserveForExperts(layer.down, inner_, {offsets_});
  }
}

size_t ExpertLayer::workspace_bytes() const {
  return moe_sort_.WorkspaceBytes(ctx_, {ids_}, {static_cast<int>(own_.size)});
}

DenseTensor ExpertLayer::Run(const Linear& router, const Layer& layer, const DenseTensor& normed) {
  const Experts& e = config_.experts;
  const auto tokens = [&](const DenseTensor& buffer) { return buffer.Slice(0, normed.dims()[0]); };
  const auto slots = [&](const DenseTensor& buffer) {
    return buffer.Slice(0, normed.dims()[0] * e.top_k);
  };
  DenseTensor logits = tokens(logits_), weights = tokens(weights_), ids = tokens(ids_),
              ranks = tokens(ranks_), combined = tokens(combined_);
  DenseTensor positions = slots(positions_), inner = slots(inner_), results = slots(results_);

  products_.Multiply(products_.Prepare(normed, router), router, &logits);
  moe_gate_(ctx_, {logits},
            {e.top_k, {"renormalize", e.renormalizes}, {"scale", config_.branch_scale}},
            {&weights, &ids});
  // The other ranks' experts are then out of range, and so their slots are dropped.
  if (own_.begin > 0) scale_(ctx_, {ids}, {1, -own_.begin}, {&ids});
  moe_sort_(ctx_, {ids}, {static_cast<int>(own_.size)}, {&counts_, &offsets_, &positions, &ranks});
  products_.MultiplyByExperts(products_.Prepare(normed, layer.gate_and_up), layer.gate_and_up,
                              {offsets_, positions, e.top_k}, &inner, "swiglu");
  products_.MultiplyByExperts(products_.Prepare(inner, layer.down), layer.down, {offsets_},
                              &results);
  moe_combine_(ctx_, {results, weights, ranks}, {}, {&combined});
  return combined;
}

}  // namespace llm
