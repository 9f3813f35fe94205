// How the general kernel cuts a product into tiles, and shares a tile among its warps. Of all this,
// only the number of slices bears on a result's bits.
#pragma once

#include <array>

#include "kernels/linear/general/problem.h"
#include "kernels/linear/layout.h"

namespace phi::linear::general {

struct TileShape {
  int tokens;
  int warps;  // the most consumers, each of which has 16 rows of weights
};
// There is a kernel for each shape and method. The last needs wgmma.
inline constexpr int kShapeCount = 5;
constexpr TileShape ShapeOf(Method method, int shape) {
  constexpr TileShape kWidened[] = {{8, 16}, {16, 16}, {32, 16}, {64, 16}, {128, 8}};
  constexpr TileShape kOthers[] = {{8, 8}, {32, 8}, {64, 8}, {128, 8}, {256, 8}};
  return method == Method::kWidened ? kWidened[shape] : kOthers[shape];
}
constexpr bool NeedsWgmma(TileShape shape) { return shape.tokens >= kStagedTokens; }
// With few tokens mma.sync is as fast, and lets every warp work on another part of K.
constexpr bool PrefersWgmma(Method method, TileShape shape) {
  return method != Method::kWidened || shape.tokens >= 32;
}

// The numbers of tokens that a shape has a loop for, if the weights are plain.
inline constexpr int kPlainWidthStep = 32;
HOSTDEVICE constexpr int LeastPlainWidth(int tokens) {
  return tokens >= kStagedTokens ? tokens / 2 : tokens;
}

inline constexpr int kProducerWarps = 4;

// A row's share of a panel.
HOSTDEVICE constexpr int TokenBytes(Method method) {
  return method == Method::kWidened ? 256 : 128;
}
HOSTDEVICE constexpr int WeightBytes(Format format) { return format == Format::kInt4 ? 64 : 128; }

// An operand's part of a stage: swizzled boxes, each with the same few bytes of all its rows.
inline constexpr int kBoxBytes = 128;
struct Boxes {
  HOSTDEVICE int width() const { return 1 << width_shift; }
  // The boxes that so many panels reach into.
  HOSTDEVICE int In(int panels) const {
    return (panels * panel_bytes + width() - 1) >> width_shift;
  }

  int at = 0;  // in the stage
  int pitch = 0;
  int width_shift = 0;  // a stage with an odd number of int4 panels has boxes of half the width
  int panel_bytes = 0;  // of a row
};
inline constexpr int kXScaleBytes = 1024;  // for a panel

// The panels of K are dealt in turn to `slices`, each of which is summed alone. Those sums are then
// added in order. `crews` of warps take a slice each, in as many rounds as that needs.
struct Tiling : linear::Tiling {
  HOSTDEVICE int warps() const { return crew_warps * crews; }
  // From one stage's first panel to the next one's.
  HOSTDEVICE int stride() const { return panels > slices ? panels : slices; }

  int all_panels = 0;
  int slices = 0;
  int crews = 0;
  int crew_warps = 0;

  // Offsets in shared memory, after the barriers.
  int sources_at = 0;  // where each token's row is
  int experts_at = 0;
  int sums_at = 0;  // for adding up slices, and for staging
  int ring_at = 0;

  // A stage has these, in this order.
  Boxes weight_boxes{};
  Boxes token_boxes{};
  int x_scales_at = 0;
};

struct Work {
  Method method;
  Format format;
  int tokens;
  int outputs;
  int row_bytes;  // of x
  int experts;
  bool is_gated;
  bool has_x_scale_columns;
  bool may_share;  // TMA can read both operands
};

struct Card {
  Sms sms;
  int shared_bytes;
  bool has_wgmma;
};

Tiling ChooseTiling(const Work& work, const Card& card);

}  // namespace phi::linear::general
