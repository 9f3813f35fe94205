// Each dtype and method has a file that instantiates this, so that they build side by side.
#pragma once

#include "kernels/linear/general/kernel.cuh"
#include "phi/core/launch.cuh"
#include "phi/core/tensor_map.cuh"

namespace phi::linear::general {

inline bool SuitsTma(const ByteRows& rows) {
  return rows.bytes > 0 && rows.stride > 0 && rows.stride < int64_t{1} << 36 &&
         kps::IsAligned(rows.data) && rows.stride % kps::kVectorBytes == 0;
}

// `rows` has the three axes after a row's bytes, and `box_rows` a box's extents along them. TMA
// takes some 40 clocks for each copy, so if it can the last axis runs through a stage's boxes.
inline Copies Map(int device, const ByteRows& from, MappedShape rows, std::array<int, 4> box_rows,
                  const Boxes& boxes, int panels, kps::TensorMap* map) {
  const bool is_deep = from.bytes % boxes.width() == 0 && boxes.In(panels) > 1;
  rows.extents[0] = is_deep ? boxes.width() : from.bytes;
  rows.extents[4] = is_deep ? from.bytes / boxes.width() : 1;
  rows.strides[3] = boxes.width();
  box_rows[3] = is_deep ? boxes.In(panels) : 1;
  const auto encode = boxes.width() == kBoxBytes
                          ? MapTensor<kps::SharedTile<uint8_t, 8, kBoxBytes>>
                          : MapTensor<kps::SharedTile<uint8_t, 8, kBoxBytes / 2>>;
  if (!encode(device, from.data, rows, map, box_rows)) return {};
  return {box_rows[3], box_rows[3] * boxes.pitch};
}

template <typename T>
Copies MapWeights(int device, const Call<T>& p, kps::TensorMap* map) {
  const Tiling& t = p.tiling;
  const int64_t stride = p.weight.stride,
                rows = int64_t{std::max(p.experts.count, 1)} * p.weight_rows();
  if (!IsGated(p.activation))
    return Map(device, p.weight, {{0, rows, 1, 1}, {stride}}, {t.rows, 1, 1}, t.weight_boxes,
               t.panels, map);
  return Map(device, p.weight,
             {{0, 8, 2, (rows - p.outputs) / 8}, {stride, p.outputs * stride, 8 * stride}},
             {8, 2, t.outputs / 8}, t.weight_boxes, t.panels, map);
}

template <typename T>
Copies MapTokens(int device, const Call<T>& p, kps::TensorMap* map) {
  const Tiling& t = p.tiling;
  return Map(device, p.x, {{0, p.tokens, 1, 1}, {p.x.stride}},
             {t.token_boxes.pitch / kBoxBytes, 1, 1}, t.token_boxes, t.panels, map);
}

template <typename T, Method kMethod, int kShape = 0>
void LaunchShapeOf(const GPUContext& ctx, const Call<T>& call, const Maps& maps) {
  const Tiling& t = call.tiling;
  if constexpr (kShape + 1 < kShapeCount) {
    if (t.shape != kShape) return LaunchShapeOf<T, kMethod, kShape + 1>(ctx, call, maps);
  }
  Launch<Product<Plan<T, kMethod, kShape>>>(
      ctx,
      {t.blocks, dim3((kProducerWarps + t.warps()) * kps::kWarpSize), t.cluster.size(),
       t.shared_bytes},
      call, maps);
}

template <Method kMethod, typename T>
void MultiplyBy(const GPUContext& ctx, const Problem<T>& p) {
  using Largest = Plan<T, kMethod, kShapeCount - 1>;
  Card card{{ctx.GetSMCount(), 0},
            MaxSharedBytes<Product<Largest>>(ctx),
            MaxBlockThreads<Product<Largest>>(ctx) > 1};
  if (card.has_wgmma)
    card.sms.in_fours = std::min(card.sms.all, SmsInClusters<Product<Largest>, 4>(ctx));
  const bool is_gated = IsGated(p.activation);
  const bool maps_weights =
      card.has_wgmma && SuitsTma(p.weight) && (!is_gated || p.outputs % 8 == 0);
  const bool maps_tokens =
      card.has_wgmma && SuitsTma(p.x) && (p.experts.positions.data == nullptr || p.is_x_gathered);
  const Tiling tiling =
      ChooseTiling({kMethod, p.format, p.tokens, p.outputs, p.x.bytes, p.experts.count, is_gated,
                    p.x_scale_columns > 1, maps_weights && maps_tokens},
                   card);

  Call<T> call{p, tiling, CanBeStaged(p)};
  Maps maps{};
  const int device = ctx.GetPlace().GetDeviceId();
  if (maps_weights) call.of_weights = MapWeights(device, call, &maps.weight);
  // TMA is slow to fill rows that do not exist.
  const bool are_too_few = 2 * p.tokens * kBoxBytes <= tiling.token_boxes.pitch;
  if (maps_tokens && !are_too_few) call.of_tokens = MapTokens(device, call, &maps.x);
  LaunchShapeOf<T, kMethod>(ctx, call, maps);
}

}  // namespace phi::linear::general
