// A consumer warp's sums over a tile of quantised weights and 16-bit tokens.
//
// The tensor cores sum one span of inputs at a time, from zero. That sum is then scaled and added
// in float32, so no weight is ever rounded.
#pragma once

#include "kernels/linear/general/codes.cuh"
#include "kernels/linear/general/slice_sums.cuh"
#include "kernels/linear/general/span_scales.cuh"

namespace phi::linear::general {

template <typename P, Format kFormat>
class WidenedProduct {
 public:
  using T = typename P::T;
  using Sums = typename P::Sums;

  __device__ WidenedProduct(const Call<T>& p, const Tile& tile, int warp)
      : p_(p), t_(p.tiling), scales_(p, tile, warp), codes_(t_.weight_boxes, warp), warp_(warp) {}

  // Only the first crew gets the tile's sums.
  __device__ __forceinline__ void Sum(Panels<P>& panels, uint32_t shared, int crew, Sums& sums) {
    scales_.Start(crew);
#pragma unroll 1
    for (int slice = 0; slice < t_.slices; slice += t_.crews) {
      sums = {};
      const int count = panels.StartRound(slice), shift = p_.scales.span_shift;
      const auto start_next_slice = [&] {
        if (slice + t_.crews < t_.slices) scales_.Start(slice + t_.crews + crew);
      };
      if (kFormat == Format::kE4m3 || shift == 7) {
        AddPanels<128>(panels, kTakesPairs ? AddPairs(panels, count, sums) : count, sums,
                       start_next_slice);
      } else if (shift == 6) {
        AddPanels<64>(panels, count, sums, start_next_slice);
      } else {
        AddPanels<32>(panels, count, sums, start_next_slice);
      }
      if (!kLooksAhead) start_next_slice();
      panels.EndRound();
      if (t_.slices == 1) return;
      SliceSums<P::kTokens>(t_, shared, crew, warp_).Gather(slice, sums);
    }
  }

 private:
  using Tokens = kps::SharedTile<T, P::kTokens, kBoxBytes / sizeof(T)>;
  // Shared memory is slow to answer while wgmma reads it. With only two warpgroups to keep the
  // tensor cores busy, each loads its next panel's codes while it waits for its sums.
  static constexpr bool kLooksAhead = P::kInGroups && P::kMostWarps == 8;
  // A chain of mma.sync leaves its warp waiting, and a narrow tile has few other warps to run.
  static constexpr bool kTakesPairs = P::kTokens <= 16;
  using OwnCodes = Codes<T, kFormat, kLooksAhead || (kFormat == Format::kInt4 && !kTakesPairs)>;

  // Two panels at a time, each of one span. Returns how many are left.
  __device__ __forceinline__ int AddPairs(Panels<P>& panels, int count, Sums& sums) {
#pragma unroll 1
    for (; count >= 2; count -= 2) {
      const Panel pair[] = {panels.Take(false), panels.Take(count == 2)};
      const Span spans[] = {scales_.Next(), scales_.Next()};
      OwnCodes codes[] = {codes_, codes_};
      Sums parts[2];
      codes[0].Open(pair[0]);
      codes[1].Open(pair[1]);
#pragma unroll
      for (int k = 0; k < kLongestSpan; k += 32) {
#pragma unroll
        for (int i = 0; i < 2; ++i) AddSteps(codes[i], pair[i], spans[i], k, k > 0, parts[i]);
      }
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        panels.Release(pair[i]);
        AddScaled(parts[i], spans[i], sums);
      }
    }
    return count;
  }

  // If it looks ahead, it calls at_end() while the last product runs.
  template <int kSpan, typename AtEnd>
  __device__ __forceinline__ void AddPanels(Panels<P>& panels, int count, Sums& sums,
                                            AtEnd at_end) {
    Panel next;
    Span next_span;
    const auto open = [&](bool is_last) {
      next = panels.Take(is_last);
      codes_.Open(next);
      next_span = scales_.Next();
    };
    if (kLooksAhead && count > 0) open(count == 1);
#pragma unroll 1
    for (; count > 0; --count) {
      if (!kLooksAhead) open(count == 1);
      const Panel panel = next;
#pragma unroll
      for (int first = 0; first < kLongestSpan; first += kSpan) {
        const Span span = first == 0 ? next_span : scales_.Next();
        Sums part;
#pragma unroll
        for (int k = first; k < first + kSpan; k += 32)
          AddSteps(codes_, panel, span, k, k > first, part);
        const bool is_last = first + kSpan == kLongestSpan;
        if (kLooksAhead && is_last && count > 1) open(count == 2);
        if (kLooksAhead && is_last && count == 1) at_end();
        if constexpr (P::kInGroups) kps::FinishProduct(part);
        if (is_last) panels.Release(panel);
        AddScaled(part, span, sums);
      }
    }
  }

  __device__ __forceinline__ static void AddScaled(const Sums& part, const Span& span, Sums& sums) {
#pragma unroll
    for (int i = 0; i < Sums::kCount; ++i)
      sums[i] = fmaf(part[i], span.scales[Sums::HalfOf(i)], sums[i]);
  }

  // Inputs k to k + 32 of the panel.
  __device__ __forceinline__ void AddSteps(OwnCodes& codes, const Panel& panel, const Span& span,
                                           int k, bool adds, Sums& part) const {
    const Boxes& boxes = t_.token_boxes;
    const uint32_t box =
        panel.stage + boxes.at + (2 * panel.index + k / Tokens::kColumns) * boxes.pitch;
    const int column = k % Tokens::kColumns;
    kps::Fragment steps[2];
    codes.Widen(k, span.offsets, steps);
    if constexpr (P::kInGroups) {
      kps::BeginSteps(part, steps, kps::TileDescriptor<Tokens>(box), column, adds);
      // Sixteen warps have no registers for a whole panel's operands.
      if (P::kMostWarps == 16 && adds) kps::FinishAllButLatest();
    } else {
      if (!adds) part = {};
      // As LoadEightRows, but these boxes have only as many rows as there are tokens.
      const int lane = kps::LaneId();
      const uint32_t own =
          Swizzled(box + lane % 8 * kBoxBytes + lane / 8 * kps::kVectorBytes) ^ 2 * column;
#pragma unroll
      for (int token = 0; token < P::kTokens; token += 8) {
        const kps::Fragment x =
            kps::details::LoadMatrices<false>(&SharedAt<char>(own + token * kBoxBytes));
        kps::details::Mma16x8<T>(&part[token / 2], steps[0], x[0], x[1]);
        kps::details::Mma16x8<T>(&part[token / 2], steps[1], x[2], x[3]);
      }
    }
  }

  const Call<T>& p_;
  const Tiling& t_;
  SpanScales<T, kFormat> scales_;
  OwnCodes codes_;
  int warp_;  // in its crew
};

}  // namespace phi::linear::general
