// The general kernel's producers. A thread asks TMA for the weights, and another for the tokens.
// Whatever TMA cannot bring, the other warps copy: gathered tokens, unaligned rows, the tokens'
// scales, and on other cards than Hopper everything.
#pragma once

#include "kernels/linear/general/call.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::linear::general {

inline constexpr int kTmaWarps = kps::kHasWgmma ? 2 : 0;
inline constexpr int kCopiers = (kProducerWarps - kTmaWarps) * kps::kWarpSize;
inline constexpr int kCopierArrivals = kCopiers * kps::Mbarrier::kArrivalsAfterCopies;

// Calls use(the first panel, how many, the barrier to fill) for each of a tile's stages.
template <typename Use>
__device__ __forceinline__ void FillStages(const Tiling& t, Ring& ring, Use use) {
#pragma unroll 1
  for (int slice = 0; slice < t.slices; slice += t.crews) {
#pragma unroll 1
    for (int first = slice; first < t.all_panels; first += t.stride(), ring.Advance())
      use(first, min(t.panels, t.all_panels - first), ring.WaitUntilEmpty());
  }
}

// Consumers load their scales themselves, and should not have to wait for DRAM.
template <typename T>
__device__ void PrefetchScales(const Call<T>& p, const Tile& tile) {
  const Scales& s = p.scales;
  if (p.format == Format::kPlain) return;
  const int size = s.dtype == DataType::FLOAT32 ? 4 : 2;
#pragma unroll 1
  for (int row = tile.first_output; row < p.weight_rows(); row += p.outputs) {
    const int first = s.FirstOf(tile.expert, row);
    const int count =
        s.FirstOf(tile.expert, row + tile.end_output - tile.first_output - 1) + s.columns - first;
    kps::PrefetchToL2(static_cast<const char*>(s.data) + int64_t{first} * size, count * size);
    if (s.zeros != nullptr) kps::PrefetchToL2(s.zeros + first, count);
  }
}

// By a warp, while the kernel ahead still runs. That may yet write the weights, so they go no
// further than L2. Asking TMA for them would hold up the real copies.
template <typename T>
__device__ void PrefetchFirstTile(const Call<T>& p, const Tile& tile) {
  if (tile.first_token > 0) return;
  if (kps::LaneId() == 0) PrefetchScales(p, tile);
  const int bytes = min(p.tiling.early_panels * WeightBytes(p.format), p.weight.bytes);
#pragma unroll 1
  for (int row = kps::LaneId(); row < p.tiling.rows; row += kps::kWarpSize) {
    const uint8_t* start = p.weight[WeightRowOf(p, tile, row)];
#pragma unroll 1
    for (int byte = 0; byte < bytes; byte += kps::kLineBytes) kps::PrefetchLineToL2(start + byte);
  }
}

// One thread's work, for the weights or the tokens.
template <typename P>
__device__ void ProduceWithTma(const Call<typename P::T>& p, const Maps& maps, bool is_weight,
                               Ring ring, Tiles<typename P::T> tiles) {
  const Tiling& t = p.tiling;
  const kps::TensorMap& map = is_weight ? maps.weight : maps.x;
  const Boxes boxes = is_weight ? t.weight_boxes : t.token_boxes;
  const Copies copies = is_weight ? p.of_weights : p.of_tokens;
  if (copies.boxes == 0) return;
  // All who need a weight read it at about the same time.
  const kps::L2Policy policy(/*evicts_first=*/is_weight);
  const Sharers sharers = !P::kMayShare ? Sharers{}
                          : is_weight   ? Sharers::OfWeights(t.cluster, tiles.place())
                                        : Sharers::OfTokens(t.cluster, tiles.place());
  const bool is_gated = is_weight && IsGated(p.activation);
  int number = 0;
#pragma unroll 1
  while (tiles.HasMore()) {
    const Tile& tile = *tiles;
    const int row =
        is_weight ? tile.expert * p.weight_rows() + tile.first_output : tile.first_token;
    kps::TilePlace at{0, is_gated ? 0 : row, {0, is_gated ? row / 8 : 0, 0}};
    kps::WaitForPriorKernel();
    FillStages(t, ring, [&](int first, int panels, kps::Mbarrier filled) {
      const int first_box = boxes.In(first), count = copies.boxes > 1 ? 1 : boxes.In(panels);
      filled.ArriveAndExpect(count * copies.bytes);
#pragma unroll 1
      for (int i = 0; i < count; ++i) {
        at.column = copies.boxes > 1 ? 0 : (first_box + i) << boxes.width_shift;
        at.outer[2] = copies.boxes > 1 ? first_box : 0;
        sharers.Copy(number++, ring.address() + boxes.at + i * boxes.pitch, map, at, filled,
                     policy);
      }
    });
    ++tiles;
    if (is_weight && tiles.HasMore()) PrefetchScales(p, *tiles);
  }
}

template <typename P>
class Copier {
 public:
  using T = typename P::T;

  __device__ Copier(const Call<T>& p, uint32_t shared)
      : p_(p),
        sources_(&SharedAt<int>(shared + p.tiling.sources_at)),
        thread_(threadIdx.x - kTmaWarps * kps::kWarpSize) {}

  __device__ void Run(Ring ring, Tiles<T> tiles) const {
    const Tiling& t = p_.tiling;
#pragma unroll 1
    for (; tiles.HasMore(); ++tiles) {
      const Tile& tile = *tiles;
      const int tokens = tile.end_token - tile.first_token;
      // Only experts have positions to read, and with them the block has waited already.
      Sync();
#pragma unroll 1
      for (int i = thread_; i < tokens; i += kCopiers)
        sources_[i] = p_.experts.SourceOf(tile.first_token + i, p_.tokens, p_.faults);
      Sync();
      kps::WaitForPriorKernel();
      const auto weight_row = [&](int i) {
        return tile.expert * p_.weight_rows() + WeightRowOf(p_, tile, i);
      };
      FillStages(t, ring, [&](int first, int panels, kps::Mbarrier filled) {
        if (p_.of_weights.boxes == 0)
          CopyRows<kps::kHasWgmma ? 1 : 4>(p_.weight, t.weight_boxes, t.weight_boxes.width_shift,
                                           t.rows, first, panels, ring.address(), weight_row);
        if (p_.of_tokens.boxes == 0) {
          CopyRows<kTokensAtOnce>(
              p_.x, t.token_boxes, 7, tokens, first, panels, ring.address(),
              [&](int i) { return p_.is_x_gathered ? tile.first_token + i : sources_[i]; });
        }
        if (P::kMethod == Method::kE4m3 && p_.HasXScaleColumns())
          CopyXScales(tokens, first, panels, ring.address() + t.x_scales_at);
        filled.ArriveAfterCopies();
      });
    }
    kps::FinishTileCopies();
  }

 private:
  static constexpr int kTokensAtOnce = P::kTokens >= 32 ? 4 : 1;        // by a thread
  static constexpr uint32_t kStepBytes = kCopiers * kps::kVectorBytes;  // in a box

  __device__ static void Sync() {
    asm volatile("bar.sync %0, %1;" ::"n"(kCopiersBarrier), "n"(kCopiers) : "memory");
  }

  // A thread has the same vector of each box of its rows. They are a multiple of 8 apart, and so
  // have one swizzle.
  template <int kAtOnce, typename RowOf>
  __device__ __forceinline__ void CopyRows(const ByteRows& from, const Boxes& boxes,
                                           int width_shift, int rows, int first_panel, int panels,
                                           uint32_t stage, RowOf row_of) const {
    const int width = 1 << width_shift, step = kCopiers >> (width_shift - 4),
              count = boxes.In(panels);
    const int first_row = thread_ >> (width_shift - 4),
              column = (thread_ * kps::kVectorBytes) & (width - 1);
    const int begin = first_panel * boxes.panel_bytes;
    uint32_t to = stage + boxes.at + thread_ * kps::kVectorBytes;
    const bool is_aligned =
        (reinterpret_cast<uintptr_t>(from.data) | from.stride) % kps::kVectorBytes == 0;
    if (!is_aligned || from.stride >> 32 != 0 || begin + count * width > from.bytes) {
#pragma unroll 1
      for (int row = first_row; row < rows; row += step, to += kStepBytes) {
#pragma unroll 1
        for (int box = 0, byte = begin + column; box < count; ++box, byte += width)
          CopyAnyVector(Swizzled(to + box * boxes.pitch, width), from[row_of(row)], byte,
                        from.bytes, is_aligned);
      }
      return;
    }
    // A lone warp is slow at arithmetic, so the usual case has little between its copies.
    constexpr int kBoxesAtOnce = kAtOnce > 2 ? 1 : 4;
    const auto stride = static_cast<uint32_t>(from.stride);
    const uint8_t* start = from.data + begin + column;
#pragma unroll 1
    for (int row = first_row; row < rows; row += kAtOnce * step, to += kAtOnce * kStepBytes) {
      uint32_t sources[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) sources[i] = row_of(row + i * step);
#pragma unroll kBoxesAtOnce
      for (int box = 0; box < count; ++box) {
        const uint8_t* in_box = start + box * width;
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          BeginCopyIf(i == 0 || i * step < rows - row,
                      Swizzled(to + box * boxes.pitch, width) + i * kStepBytes,
                      in_box + uint64_t{sources[i]} * stride);
        }
      }
    }
  }

  __device__ static void BeginCopyIf(bool is_wanted, uint32_t to, const uint8_t* from) {
    asm volatile(
        "{ .reg .pred p; setp.ne.s32 p, %0, 0; @p cp.async.cg.shared.global [%1], [%2], 16; }" ::
            "r"(static_cast<int>(is_wanted)),
        "r"(to), "l"(from));
  }

  // The row goes on with zeros.
  __device__ static void CopyAnyVector(uint32_t to, const uint8_t* row, int first, int row_bytes,
                                       bool is_aligned) {
    const int bytes = min(max(row_bytes - first, 0), kps::kVectorBytes);
    const uint8_t* from = row + (bytes > 0 ? first : 0);
    if (is_aligned) return kps::BeginPartialCopy(to, from, bytes);
    using Word = kps::PackedVector<uint8_t, 4>;
#pragma unroll 1
    for (int word = 0; word < kps::kVectorBytes; word += 4)
      SharedAt<Word>(to + word) =
          Word::Of([&](int i) -> uint8_t { return word + i < bytes ? from[word + i] : 0; });
  }

  __device__ void CopyXScales(int tokens, int first_panel, int panels, uint32_t to) const {
#pragma unroll 1
    for (int i = thread_; i < tokens; i += kCopiers) {
      const float* from = p_.x_scales + int64_t{sources_[i]} * p_.x_scale_columns + first_panel;
#pragma unroll 1
      for (int panel = 0; panel < panels; ++panel) {
        asm volatile(
            "cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to + panel * kXScaleBytes + 4 * i),
            "l"(__cvta_generic_to_global(from + panel))
            : "memory");
      }
    }
  }

  const Call<T>& p_;
  int* sources_;  // each token's row of x
  int thread_;
};

}  // namespace phi::linear::general
