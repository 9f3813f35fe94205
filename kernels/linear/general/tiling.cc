// The tile is the one that a rough model of an H100 finds fastest. Its constants are a fit to the
// times of some 4000 tilings of real layers.
#include "kernels/linear/general/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace phi::linear::general {
namespace {

using numeric::DivUp;

constexpr int kMostStages = 32;
constexpr int kAlignment = 1024;  // of a swizzled tile
constexpr int kHalfSmBytes = 112 << 10;

int Aligned(int bytes) { return DivUp(bytes, kAlignment) * kAlignment; }
int RowsOf(const Work& w) { return w.is_gated ? 2 * w.outputs : w.outputs; }
int PanelsOf(const Work& w) { return DivUp(w.row_bytes, TokenBytes(w.method)); }

// Widening keeps a warp busy, so a weight with few rows needs more warps than its rows give. This
// sees only the weight's shape: not the tokens, and not the card.
int SlicesOf(const Work& w) {
  if (w.method != Method::kWidened) return 1;
  constexpr int kEnoughRows = 16384, kMostSlices = 4, kLeastPanels = 2;
  int slices = 1;
  while (slices < kMostSlices && int64_t{RowsOf(w)} * slices < kEnoughRows &&
         PanelsOf(w) >= 2 * slices * kLeastPanels)
    slices *= 2;
  return slices;
}

struct Choice {
  int shape;
  int rows;
  int crews;
  Cluster cluster;
  int slices;
};

// With experts, the host can only guess at the tiles: it takes the routing to be nearly even.
float TokenTiles(const Work& w, const Tiling& t) {
  if (w.experts == 0) return static_cast<float>(t.order.token_tiles());
  const auto experts = static_cast<float>(w.experts), all = static_cast<float>(w.tokens),
             tile = static_cast<float>(t.tokens);
  const float busy = std::ceil(experts * (1 - std::pow(1 - 1 / experts, all))), rows = all / busy;
  if (t.tokens == w.tokens) return busy;
  // Counts are roughly normal. Those above the nearest multiple of the tile need one more.
  const float nearest = std::max(std::round(rows / tile), 1.F);
  return busy * (nearest + std::erfc((nearest * tile - rows) / std::sqrt(2 * rows)) / 2);
}

// With few tokens a shorter ring is faster, since its first stage arrives sooner. With half of an
// SM left free, the next launch can also start, and have L2 fetch its first weights.
int SharedBytesOf(const Work& w, const Card& card) {
  if (!card.has_wgmma || w.experts > 0 || w.tokens > 16) return card.shared_bytes;
  return std::min(card.shared_bytes, w.tokens <= 8 ? kHalfSmBytes : 160 << 10);
}

// False if two stages do not fit.
bool LayOut(const Work& w, const Card& card, Tiling* t) {
  const int columns = ShapeOf(w.method, t->shape).tokens, weight_bytes = WeightBytes(w.format);
  const int token_pitch = DivUp(t->tokens, 8) * 8 * kBoxBytes;
  const int panel_weights = t->rows * weight_bytes,
            panel_tokens = TokenBytes(w.method) / kBoxBytes * token_pitch;
  t->panel_bytes = panel_weights + panel_tokens + (w.has_x_scale_columns ? kXScaleBytes : 0);

  const int warp_sums = 16 * columns * static_cast<int>(sizeof(float));
  const int warp_staging = columns >= kStagedTokens ? kStagedTokens * 32 : 0;
  t->sources_at = kStageBarrierBytes * kMostStages;
  t->experts_at = t->sources_at + 4 * columns;
  t->sums_at = Aligned(t->experts_at + (w.experts > 0 ? 8 * (w.experts + 1) : 0));
  t->ring_at = t->sums_at + Aligned(t->warps() * (t->slices > 1 ? warp_sums : warp_staging));
  // Warps read a whole shape even where the tile is smaller. Those sums are never stored.
  const int overrun = std::max(16 * t->crew_warps - t->rows, columns - t->tokens) * kBoxBytes;
  t->shared_bytes = SharedBytesOf(w, card);
  const int room = t->shared_bytes - t->ring_at - overrun;
  // Longer stages cost fewer barriers, but need the crews to take all slices at once. A ring
  // should have three, unless that denies mma.sync's main loop its pairs of panels.
  constexpr int kMostPanels = 16;
  const bool takes_pairs =
      w.method == Method::kWidened && !PrefersWgmma(w.method, ShapeOf(w.method, t->shape));
  const auto least_stages = [&] { return takes_pairs && t->panels == t->crews ? 2 : 3; };
  t->panels = t->crews;
  while (t->crews == t->slices && 2 * t->panels <= std::min({room / least_stages() / t->panel_bytes,
                                                             kMostPanels, t->all_panels / 4}))
    t->panels *= 2;
  const int width_shift = weight_bytes * t->panels % kBoxBytes == 0 ? 7 : 6;
  t->weight_boxes = {0, t->rows << width_shift, width_shift, weight_bytes};
  // Only that loop takes boxes that are not whole groups of 8 rows.
  t->token_boxes = {t->panels * panel_weights, takes_pairs ? t->tokens * kBoxBytes : token_pitch, 7,
                    TokenBytes(w.method)};
  t->x_scales_at = t->panels * (panel_weights + panel_tokens);
  t->stages = std::min(room / (t->panels * t->panel_bytes), kMostStages);
  t->early_panels = std::min(DivUp(kEarlyBytes, t->rows * weight_bytes), t->all_panels);
  return t->stages >= 2;
}

// It has no blocks if the choice does not suit.
Tiling TilingOf(const Work& w, const Card& card, const Choice& c) {
  const TileShape shape = ShapeOf(w.method, c.shape);
  Tiling t{linear::TilingOf(c.shape, shape.tokens, c.rows, c.cluster, w.tokens, w.outputs,
                            w.is_gated, card.sms)};
  if (w.experts > 0 && t.blocks > 0) {
    t.tokens = std::min(shape.tokens, w.tokens);
    const int size = c.cluster.size();
    const int64_t most_tiles = w.tokens / t.tokens + std::min(w.experts, w.tokens);
    t.blocks = size * static_cast<int>(std::min<int64_t>(most_tiles * t.order.output_tiles(),
                                                         card.sms.ClustersOf(size)));
  }
  t.all_panels = PanelsOf(w);
  t.slices = c.slices;
  t.crews = c.crews;
  const bool in_groups = card.has_wgmma && PrefersWgmma(w.method, shape);
  t.crew_warps = in_groups ? DivUp(c.rows, 64) * 4 : DivUp(c.rows, 16);
  if (t.warps() > shape.warps || !LayOut(w, card, &t)) t.blocks = 0;
  return t;
}

// For a panel of each crew: by what the warps must issue or the tensor cores do, or by latency.
float ArithmeticCycles(const Work& w, const Tiling& t, float turns, float token_tiles) {
  const int widest = ShapeOf(w.method, t.shape).tokens;
  const auto columns = static_cast<float>(widest);
  if (w.method == Method::kWidened) {
    return std::max(turns * (190 + 2.6F * columns), 400 + 1.4F * columns) + 270 +
           (t.crews > 1 ? 4.2F * columns : 0);
  }
  if (w.method == Method::kE4m3)
    return std::max(turns * (70 + 1.9F * columns), 110 + 2.8F * columns);
  const float used = std::clamp(static_cast<float>(w.tokens) / token_tiles + kPlainWidthStep / 2.F,
                                static_cast<float>(LeastPlainWidth(widest)), columns);
  return std::max(turns * (120 + 2 * used), 240.F);
}

float Cycles(const Work& w, const Card& card, const Tiling& t) {
  const auto tokens = static_cast<float>(t.tokens), crews = static_cast<float>(t.crews);
  // Warps on one of an SM's four schedulers: between the busiest one's and the mean.
  const float turns = static_cast<float>(4 * DivUp(t.warps(), 4) + t.warps()) / 8;
  const float token_tiles = TokenTiles(w, t);
  const float arithmetic = ArithmeticCycles(w, t, turns, token_tiles);
  const float weights = crews * static_cast<float>(t.rows * WeightBytes(w.format));
  const float inputs = crews * tokens * static_cast<float>(TokenBytes(w.method));
  const float own_weights = weights / static_cast<float>(1 << t.cluster.tokens_shift);
  const float own_inputs = inputs / static_cast<float>(1 << t.cluster.outputs_shift);
  const float filling = (weights + inputs) / kIntoOneSm;
  const float readers = w.experts > 0 ? std::max(token_tiles / static_cast<float>(w.experts), 1.F)
                                      : static_cast<float>(t.order.band());
  const auto steps = static_cast<float>(t.slices * DivUp(t.all_panels, t.slices)) / crews;
  const bool in_fours = t.cluster.size() == 4;
  const auto wave = [&](float blocks) {
    const float l2 = blocks * (own_weights + own_inputs) / kFromL2;
    // Fewer blocks have fewer bytes in flight, and clusters of four crowd them into few GPCs.
    const float idle = 1 - blocks / static_cast<float>(card.sms.all);
    const float dram =
        blocks * own_weights / readers / kFromDram * (1 + idle * (in_fours ? 0.5F : 0.2F));
    const float step = std::max({arithmetic, filling, l2, dram}) + 0.21F * l2 + 0.02F * filling;
    return step * steps + 600 + 5 * turns * tokens;
  };
  const float tiles = token_tiles * static_cast<float>(t.order.output_tiles() * t.cluster.size());
  const auto blocks = static_cast<float>(t.blocks);
  const float whole_waves = std::floor(tiles / blocks), rest = tiles - whole_waves * blocks;
  const bool delays_next_launch =
      card.has_wgmma && 2 * t.blocks > card.sms.all && t.shared_bytes > kHalfSmBytes;
  return (whole_waves * wave(blocks) + (rest > 0 ? wave(rest) : 0)) * (in_fours ? 1.01F : 1) +
         (delays_next_launch ? 1500.F : 0);
}

Tiling FastestTiling(const Work& w, const Card& card) {
  const int unit = w.is_gated || w.method == Method::kWidened ? 16 : 8, slices = SlicesOf(w);
  Tiling best = TilingOf(w, card, {0, unit, 1, {}, slices});
  float least = std::numeric_limits<float>::max();
  for (int shape = 0; shape < kShapeCount; ++shape) {
    const TileShape s = ShapeOf(w.method, shape);
    if (NeedsWgmma(s) && !card.has_wgmma) break;
    for (int crews = 1; crews <= slices; crews *= 2) {
      for (int rows = 16 * s.warps / crews; rows > 0; rows -= unit) {
        for (const Cluster cluster : kClusters) {
          if (cluster.size() > 1 && !w.may_share) continue;
          // Neighbouring tiles of tokens may be different experts'.
          if (cluster.tokens_shift > 0 && w.experts > 0) continue;
          const Tiling tiling = TilingOf(w, card, {shape, rows, crews, cluster, slices});
          if (tiling.blocks == 0) continue;
          if (const float cycles = Cycles(w, card, tiling); cycles < least) {
            least = cycles;
            best = tiling;
          }
        }
      }
    }
    if (s.tokens >= w.tokens) break;
  }
  return best;
}

}  // namespace

Tiling ChooseTiling(const Work& w, const Card& card) {
  return Remembered<13>(
      {static_cast<int>(w.method), static_cast<int>(w.format), w.tokens, w.outputs, w.row_bytes,
       w.experts, w.is_gated, w.has_x_scale_columns, w.may_share, card.sms.all, card.sms.in_fours,
       card.shared_bytes, card.has_wgmma},
      [&] { return FastestTiling(w, card); });
}

}  // namespace phi::linear::general
