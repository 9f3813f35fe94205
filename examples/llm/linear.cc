#include "linear.h"

#include <algorithm>
#include <numeric>

#include "device.h"

namespace llm {
namespace {

using phi::DenseTensor;

// quant_linear's groups have at most 128 inputs, so a longer one has its value repeated.
template <typename T>
DenseTensor UploadTable(const phi::DeviceContext& ctx, const Codes& c,
                        const std::vector<T>& table) {
  const int64_t groups = DivUp(c.inputs, c.group);
  const int64_t span = groups == 1 ? c.group : std::gcd(c.group, int64_t{128}),
                spans = DivUp(c.inputs, span);
  std::vector<T> values(c.outputs() * spans);
  for (int64_t i = 0; i < c.outputs() * spans; ++i)
    values[i] = table[i / spans * groups + i % spans * span / c.group];
  DenseTensor tensor;
  example::Upload(ctx, std::move(values), {c.outputs(), spans}, &tensor);
  return tensor;
}

template <typename T>
void KeepOf(const Share& rows, const Share& columns, std::vector<T>* table) {
  std::vector<T> kept;
  for (int64_t row = rows.begin; row < rows.end() && !table->empty(); ++row) {
    const auto first = table->begin() + row * columns.all + columns.begin;
    kept.insert(kept.end(), first, first + columns.size);
  }
  *table = std::move(kept);
}

}  // namespace

void Codes::Keep(const Share& rows, const Share& columns) {
  if (rows.is_whole() && columns.is_whole()) return;
  PADDLE_ENFORCE(columns.is_whole() || permutation.empty(),
                 "it has act-order, so ranks cannot share its inputs");
  Share groups = 1;
  if (group < inputs) {
    PADDLE_ENFORCE(
        columns.begin % group == 0 && (columns.end() % group == 0 || columns.end() == inputs),
        "a rank's %d inputs would cut one of its groups of %d; try fewer ranks", columns.size,
        group);
    groups = {DivUp(inputs, group), columns.begin / group, DivUp(columns.size, group)};
  }
  KeepOf(rows, columns, &codes);
  KeepOf(rows, groups, &scales);
  KeepOf(rows, groups, &zeros);
  inputs = columns.size;
}

void Codes::Append(const Codes& more) {
  PADDLE_ENFORCE(
      more.permutation == permutation,
      "its act-order differs from that of a layer with the same input, which is not supported");
  PADDLE_ENFORCE(more.group == group,
                 "its scales are of another kind than those of a layer with the same input");
  if (more.scale_dtype != scale_dtype) scale_dtype = phi::DataType::FLOAT32;
  codes.insert(codes.end(), more.codes.begin(), more.codes.end());
  scales.insert(scales.end(), more.scales.begin(), more.scales.end());
  zeros.insert(zeros.end(), more.zeros.begin(), more.zeros.end());
}

Linear Upload(const phi::DeviceContext& ctx, const Codes& c, Activations activations) {
  Linear linear;
  linear.bits = c.bits;
  linear.activations = activations;
  const phi::DenseTensorMeta meta(c.is_e4m3 ? phi::DataType::FLOAT8_E4M3FN : phi::DataType::UINT8,
                                  {c.outputs(), c.inputs});
  DenseTensor codes;
  phi::Copy(ctx, DenseTensor::Borrow(const_cast<uint8_t*>(c.codes.data()), phi::CPUPlace(), meta),
            ctx.GetPlace(),
            /*blocking=*/true, c.is_e4m3 ? &linear.weight : &codes);
  if (!c.is_e4m3) phi::FindOp("weight_pack")(ctx, {codes}, {c.bits}, {&linear.weight});
  linear.scales = example::Cast(ctx, UploadTable(ctx, c, c.scales), c.scale_dtype);
  const auto is_middle = [&](uint8_t zero) { return zero == 1 << (c.bits - 1); };
  if (!std::all_of(c.zeros.begin(), c.zeros.end(), is_middle))
    linear.zeros = UploadTable(ctx, c, c.zeros);
  if (!c.permutation.empty()) {
    DenseTensor permutation;
    example::Upload(ctx, c.permutation, {c.inputs}, &permutation);
    linear.permutation = permutation;
  }
  return linear;
}

}  // namespace llm
