// What the general kernel's parts know of a call, when compiled and when run.
#pragma once

#include "kernels/linear/general/tiling.h"
#include "kernels/linear/pipeline.cuh"
#include "kernels/linear/tiles.cuh"

namespace phi::linear::general {

template <typename Element, Method kItsMethod, int kShape>
struct Plan {
  using T = Element;
  static constexpr Method kMethod = kItsMethod;
  static constexpr int kTokens = ShapeOf(kMethod, kShape).tokens;
  static constexpr int kMostWarps = ShapeOf(kMethod, kShape).warps;
  static constexpr bool kHasWgmma = kps::kHasWgmma && sizeof(T) == 2;
  static constexpr bool kExists = kHasWgmma || !NeedsWgmma(ShapeOf(kMethod, kShape));
  static constexpr bool kInGroups = kHasWgmma && PrefersWgmma(kMethod, ShapeOf(kMethod, kShape));
  static constexpr bool kMayShare = kHasWgmma && kTokens >= kLeastSharedTokens;
  // A thread starts with 168 registers if there are 8 consumers, and with 96 if there are 16.
  static constexpr bool kTradesRegisters = kInGroups && kTokens * kMostWarps >= 512;
  static constexpr int kConsumerRegisters = kMostWarps == 16 ? (kTokens == 64 ? 112 : 104)
                                            : kTokens == 256 || kMethod == Method::kWidened ? 232
                                                                                            : 216;
  static constexpr int kProducerRegisters =
      kMostWarps == 16 ? 5 * 96 - 4 * kConsumerRegisters : 3 * 168 - 2 * kConsumerRegisters;
  using Sums = kps::Accumulator<kTokens>;
};

// Named barriers. 0 is the block's, and each consumer warpgroup has one from 1 on.
inline constexpr int kCopiersBarrier = 7;
inline constexpr int kFirstSliceBarrier = 8;  // one for each warp of a crew

// How TMA brings an operand.
struct Copies {
  // All of a stage's at once if the rows are whole boxes, or else one. 0 if TMA cannot.
  int boxes = 0;
  int bytes = 0;
};

template <typename T>
struct Call : Problem<T> {
  HOSTDEVICE bool HasXScaleColumns() const { return this->x_scale_columns > 1; }
  HOSTDEVICE int TmaThreads() const { return (of_weights.boxes > 0) + (of_tokens.boxes > 0); }
  // Threads copy whatever TMA does not.
  HOSTDEVICE bool HasCopiers() const { return TmaThreads() < 2 || HasXScaleColumns(); }

  Tiling tiling;
  bool is_staged;
  Copies of_weights{};
  Copies of_tokens{};
};

template <typename Tile>
__device__ Tile& SharedAt(uint32_t address) {
  return *kps::details::SharedPointer<Tile>(address);
}

// Where TMA puts the byte that would lie at this shared address, in a box whose rows are `width`
// bytes. It is SharedTile's layout, for boxes that may start at any row.
__device__ inline uint32_t Swizzled(uint32_t address, int width = kBoxBytes) {
  return address ^ (address >> 3 & (width - kps::kVectorBytes));
}

// The output that a row of a tile's weights belongs to. Gated weights come as 8 gates, their 8 ups,
// and so on.
template <typename T>
__device__ int OutputOf(const Outputs<T>& p, const Tile& tile, int row) {
  return tile.first_output + (IsGated(p.activation) ? row / 16 * 8 + row % 8 : row);
}

// The row of the weight that it is. Past the last output, it is one that exists.
template <typename T>
__device__ int WeightRowOf(const Outputs<T>& p, const Tile& tile, int row) {
  const bool is_up = IsGated(p.activation) && (row & 8) != 0;
  return min(OutputOf(p, tile, row), p.outputs - 1) + (is_up ? p.outputs : 0);
}

}  // namespace phi::linear::general
