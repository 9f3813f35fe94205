#include "products.h"

#include <algorithm>

#include "device.h"

namespace llm {
namespace {

using phi::DataType;
using phi::DenseTensor;

phi::DDim ScalesOf(const phi::DDim& dims, Activations activations) {
  return {dims[0], activations == Activations::kE4m3Groups ? DivUp(dims[1], 128) : 1};
}

}  // namespace

void Products::Reserve(const Linear& l, const DenseTensor& x) {
  if (l.activations != Activations::kUnquantized) {
    const auto grow = [&](DenseTensor& buffer, int64_t size, DataType dtype) {
      if (!buffer.initialized() || buffer.numel() < size)
        buffer = example::Allocate(ctx_, {size}, dtype);
    };
    grow(codes_, x.numel(), DataType::FLOAT8_E4M3FN);
    grow(scales_, phi::product(ScalesOf(x.dims(), l.activations)), DataType::FLOAT32);
  }
  if (l.permutation) {
    workspace_bytes_ = std::max(
        workspace_bytes_, quant_linear_.WorkspaceBytes(
                              ctx_, {x, l.weight, l.scales, l.zeros, l.permutation}, {l.bits}));
  }
}

void Products::ReserveForExperts(const Linear& l, const DenseTensor& x, const Routes& routes) {
  Reserve(l, x);
  const Input in =
      l.activations == Activations::kUnquantized ? Input{x} : Room(x.dims(), l.activations);
  workspace_bytes_ = std::max(
      workspace_bytes_,
      grouped_linear_.WorkspaceBytes(
          ctx_,
          {in.x, l.weight, routes.offsets, routes.positions, l.bias, l.scales, l.zeros, in.scales},
          {routes.top_k, "", l.bits, x.dtype()}));
}

Input Products::Room(const phi::DDim& dims, Activations activations) const {
  const auto start_of = [](const DenseTensor& buffer, const phi::DDim& shape) {
    return phi::Reshaped(buffer.Slice(0, phi::product(shape)), shape);
  };
  return {start_of(codes_, dims), start_of(scales_, ScalesOf(dims, activations))};
}

Input Products::Prepare(const DenseTensor& x, const Linear& next) const {
  if (next.activations == Activations::kUnquantized) return {x};
  Input in = Room(x.dims(), next.activations);
  dynamic_quant_(ctx_, {x},
                 {{"group_size", next.activations == Activations::kE4m3Groups ? 128 : -1}},
                 {&in.x, in.scales.get_ptr()});
  return in;
}

Input Products::Normalize(DenseTensor* hidden, const phi::optional<DenseTensor>& branch,
                          const DenseTensor& weight, float epsilon, const Linear& next,
                          DenseTensor* normed) const {
  DenseTensor x = branch ? *branch : *hidden;
  DenseTensor* residual = branch ? hidden : nullptr;
  const bool is_shared = branch && ctx_.GetCommContext() != nullptr;
  if (next.activations != Activations::kE4m3Rows) {
    if (is_shared) {
      all_reduce_rms_norm_(ctx_, {x, residual, weight}, {epsilon}, {normed, residual});
    } else {
      rms_norm_(ctx_, {x, {}, residual, weight}, {{"epsilon", epsilon}, {"begin_norm_axis", 1}},
                {normed, residual});
    }
    return Prepare(*normed, next);
  }
  if (is_shared) all_reduce_(ctx_, {x}, {}, {&x});
  Input in = Room(x.dims(), next.activations);
  rms_norm_dynamic_quant_(ctx_, {x, residual, weight}, {epsilon, DataType::FLOAT8_E4M3FN},
                          {&in.x, in.scales.get_ptr(), residual});
  return in;
}

void Products::Multiply(const Input& in, const Linear& l, DenseTensor* out,
                        const Epilogue& e) const {
  const DenseTensor* residual = e.adds ? out : nullptr;
  if (l.bits == 0)
    return linear_(ctx_, {in.x, l.weight, l.bias, residual}, {e.activation, e.alpha, out->dtype()},
                   {out});
  quant_linear_(ctx_,
                {in.x, l.weight, l.scales, l.zeros, l.permutation, in.scales, l.bias, residual},
                {l.bits, e.activation, e.alpha, out->dtype()}, {out});
}

void Products::MultiplyByExperts(const Input& in, const Linear& l, const Routes& routes,
                                 DenseTensor* out, const char* activation) const {
  grouped_linear_(
      ctx_,
      {in.x, l.weight, routes.offsets, routes.positions, l.bias, l.scales, l.zeros, in.scales},
      {routes.top_k, activation, l.bits, out->dtype()}, {out});
}

}  // namespace llm
