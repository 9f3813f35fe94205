// A consumer warp's sums over a tile whose weights and tokens have one dtype.
#pragma once

#include "kernels/linear/float_products.cuh"
#include "kernels/linear/general/panels.cuh"
#include "kernels/linear/general/span_scales.cuh"

namespace phi::linear::general {

// A panel's operands, with kTokens of its tokens.
template <typename Element, int kTokens>
struct DirectOperands {
  static constexpr int kDepth = kBoxBytes / sizeof(Element);
  using Sums = kps::Accumulator<kTokens>;
  using Tokens = kps::SharedTile<Element, kTokens, kDepth>;

  __device__ DirectOperands(const Tiling& t, const Panel& panel, int first_token = 0)
      : weights(panel.stage + panel.index * t.weight_boxes.pitch),
        tokens(panel.stage + t.token_boxes.at + panel.index * t.token_boxes.pitch +
               first_token * kBoxBytes) {}

  __device__ auto WeightsOfGroup(int warp) const {
    using Weights = kps::SharedTile<Element, kps::kWarpgroupRows, kDepth>;
    return kps::TileDescriptor<Weights>(weights + warp / 4 * sizeof(Weights));
  }
  __device__ auto TokensOfGroup() const { return kps::TileDescriptor<Tokens>(tokens); }

  // Without wgmma.
  __device__ __forceinline__ void AddInWarp(int warp, Sums& sums) const {
    using Weights = kps::SharedTile<Element, 16, kDepth>;
    const auto& own = SharedAt<Weights>(weights + warp * sizeof(Weights));
    if constexpr (std::is_same_v<Element, float>) {
#pragma unroll 2
      for (int k = 0; k < kDepth; k += 4)
        AddFourProducts(sums, own.At(Sums::Row(0), k), own.At(Sums::Row(1), k),
                        SharedAt<Tokens>(tokens), 0, k);
    } else {
#pragma unroll
      for (int k = 0; k < kDepth; k += kDepth / 2) {
        const kps::Fragment steps[] = {kps::LoadFragment(own, 0, k),
                                       kps::LoadFragment(own, 0, k + kDepth / 4)};
#pragma unroll
        for (int token = 0; token < kTokens; token += 8) {
          const kps::Fragment x = kps::LoadEightRows(SharedAt<Tokens>(tokens), token, k);
          AddStep(&sums[token / 2], steps[0], x[0], x[1]);
          AddStep(&sums[token / 2], steps[1], x[2], x[3]);
        }
      }
    }
  }

  __device__ static void AddStep(float* sums, const kps::Fragment& a, uint32_t b0, uint32_t b1) {
    if constexpr (sizeof(Element) == 1) {
      kps::details::Mma16x8InE4m3(sums, a, b0, b1);
    } else {
      kps::details::Mma16x8<Element>(sums, a, b0, b1);
    }
  }

  uint32_t weights;
  uint32_t tokens;
};

// One chain, as in linear, and so with its bits. Experts' tiles are seldom full, so a wide shape
// also has loops for fewer tokens.
template <typename P, int kTokens = P::kTokens>
__device__ __forceinline__ void SumPlain(const Tiling& t, int tokens, Panels<P>& panels, int warp,
                                         typename P::Sums& all_sums) {
  if constexpr (P::kInGroups && kTokens > LeastPlainWidth(P::kTokens)) {
    constexpr int kFewer = kTokens - kPlainWidthStep;
    if (tokens <= kFewer) return SumPlain<P, kFewer>(t, tokens, panels, warp, all_sums);
  }
  kps::Accumulator<kTokens> sums{};
  Panel before{};
#pragma unroll 1
  for (int count = t.all_panels; count > 0; --count) {
    const Panel panel = panels.Take(count == 1);
    const DirectOperands<typename P::T, kTokens> operands(t, panel);
    if constexpr (P::kInGroups) {
      kps::BeginMultiplyTransposedAdd(sums, operands.WeightsOfGroup(warp),
                                      operands.TokensOfGroup());
      kps::FinishProduct<1>(sums);
      panels.Release(before);
      before = panel;
    } else {
      operands.AddInWarp(warp, sums);
      panels.Release(panel);
    }
  }
  if constexpr (P::kInGroups) {
    kps::FinishProduct(sums);
    panels.Release(before);
  }
#pragma unroll
  for (int i = 0; i < all_sums.kCount; ++i) all_sums[i] = i < sums.kCount ? sums[i] : 0;
}

// e4m3 tensor cores keep only some 14 bits of a sum. So they sum one panel at a time, from zero,
// and those sums are added in float32. A scale that serves a whole row is left until the end.
template <typename P>
class E4m3Product {
 public:
  using T = typename P::T;
  using Sums = typename P::Sums;

  __device__ E4m3Product(const Call<T>& p, const Tile& tile, int warp)
      : p_(p), t_(p.tiling), tile_(tile), scales_(p, tile, warp), warp_(warp) {}

  __device__ __forceinline__ void Sum(Panels<P>& panels, Sums& sums) {
    sums = {};
    scales_.Start(0);
    if (p_.HasXScaleColumns()) return AddPanels<true, true>(panels, sums);

    // The lanes share out the tokens' scales.
    float x_scales[numeric::DivUp(P::kTokens, kps::kWarpSize)];
#pragma unroll
    for (int i = 0; i < P::kTokens; i += kps::kWarpSize) {
      const int token = min(tile_.first_token + i + kps::LaneId(), tile_.end_token - 1);
      x_scales[i / kps::kWarpSize] = p_.x_scales[p_.experts.SourceOf(token, p_.tokens)];
    }
    Span last{{1, 1}, 0};
    if (p_.scales.columns > 1) {
      AddPanels<true, false>(panels, sums);
    } else {
      AddPanels<false, false>(panels, sums);
      last = scales_.Only();
    }
#pragma unroll
    for (int i = 0; i < Sums::kCount; ++i) {
      const int step = Sums::ColumnStep(i);
      if (Sums::HalfOf(i) == 1) continue;
      const float x_scale = kps::WarpBroadcast(x_scales[step / kps::kWarpSize],
                                               step % kps::kWarpSize + Sums::FirstColumn());
      sums[i] = __fmul_rn(__fmul_rn(sums[i], last.scales[0]), x_scale);
      sums[i + 2] = __fmul_rn(__fmul_rn(sums[i + 2], last.scales[1]), x_scale);
    }
  }

 private:
  // The largest tile has registers for only half of its tokens' partial sums.
  static constexpr int kPartTokens = P::kTokens < 128 ? P::kTokens : 128;
  using Part = kps::Accumulator<kPartTokens>;

  __device__ __forceinline__ void Begin(const Panel& panel, int token, Part& part) const {
    const DirectOperands<float8_e4m3fn, kPartTokens> operands(t_, panel, token);
    if constexpr (P::kInGroups) {
      kps::BeginMultiplyTransposed(part, operands.WeightsOfGroup(warp_), operands.TokensOfGroup());
    } else {
      part = {};
      operands.AddInWarp(warp_, part);
    }
  }

  template <bool kScalesWeights, bool kScalesTokens>
  __device__ __forceinline__ void AddPanels(Panels<P>& panels, Sums& sums) {
    const auto next_span = [&] { return kScalesWeights ? scales_.Next() : Span{{1, 1}, 0}; };
    const auto add = [&](const Part& part, const Span& span, const Panel& panel, int token) {
      const bool is_last = token + kPartTokens == P::kTokens;
      if (is_last && !kScalesTokens) panels.Release(panel);
      const auto* x_scales = &SharedAt<AlignedVector<float, 2>>(panel.stage + t_.x_scales_at +
                                                                panel.index * kXScaleBytes +
                                                                4 * (token + Part::FirstColumn()));
#pragma unroll
      for (int i = 0; i < Part::kCount; ++i) {
        const float value =
            kScalesTokens ? __fmul_rn(part[i], x_scales[Part::ColumnStep(i) / 2][i % 2]) : part[i];
        sums[token / 2 + i] = fmaf(value, span.scales[Part::HalfOf(i)], sums[token / 2 + i]);
      }
      if (is_last && kScalesTokens) panels.Release(panel);
    };

    int count = t_.all_panels;
    // A narrow product is mostly latency, so two go at once.
    if constexpr (P::kInGroups && P::kTokens <= 64) {
#pragma unroll 1
      for (; count >= 2; count -= 2) {
        Part parts[2];
        const Panel first = panels.Take(false);
        Begin(first, 0, parts[0]);
        const Panel second = panels.Take(count == 2);
        Begin(second, 0, parts[1]);
        const Span spans[] = {next_span(), next_span()};
        kps::FinishProduct<1>(parts[0]);
        add(parts[0], spans[0], first, 0);
        kps::FinishProduct(parts[1]);
        add(parts[1], spans[1], second, 0);
      }
    }
    Panel next{};
    if (count > 0) next = panels.Take(count == 1);
#pragma unroll 1
    for (; count > 0; --count) {
      const Panel panel = next;
      Span span{};
#pragma unroll
      for (int token = 0; token < P::kTokens; token += kPartTokens) {
        Part part;
        Begin(panel, token, part);
        if (token == 0) span = next_span();
        if (token + kPartTokens == P::kTokens && count > 1) next = panels.Take(count == 2);
        if constexpr (P::kInGroups) kps::FinishProduct(part);
        add(part, span, panel, token);
      }
    }
  }

  const Call<T>& p_;
  const Tiling& t_;
  const Tile& tile_;
  SpanScales<T, Format::kE4m3> scales_;
  int warp_;
};

}  // namespace phi::linear::general
