// The tile is the one that a rough model of an H100 finds fastest. Its constants are a fit to the
// times of some 400 tilings of real layers.
#include "kernels/linear/tiling.h"

#include <algorithm>
#include <limits>

namespace phi::linear::hopper {
namespace {

using numeric::DivUp;

// A step of 16 inputs takes no less, however narrow it is, since it waits for the step before.
constexpr float kLeastStepCycles = 32;
constexpr float kTileCycles = 1400;  // to fill the pipeline, and to drain it
constexpr int kStepBytes = 32;       // of a row

// A smaller ring would let the next launch share the SM, but that made a whole step 8% slower.
constexpr int kRingBytes = 192 << 10;
constexpr int kMostSharedBytes = 227 << 10;
// Fewer and longer stages cost fewer barriers. But wide tiles hold two at a time, so they need
// more.
constexpr int LeastStages(int columns) { return columns >= 64 ? 6 : 4; }

float Cycles(const Tiling& t, int depth, Sms sms) {
  const auto groups = static_cast<float>(kShapes[t.shape].groups),
             tokens = static_cast<float>(t.tokens);
  const auto rows = static_cast<float>(t.rows),
             columns = static_cast<float>(kShapes[t.shape].tokens);
  const float arithmetic = std::max(groups * columns / 2, kLeastStepCycles + columns / 8);
  const float filling = (rows + tokens) * kStepBytes / kIntoOneSm;
  const auto wave = [&](uint32_t blocks) {
    const auto bytes = static_cast<float>(blocks * kStepBytes);
    const float own_rows = rows / static_cast<float>(1 << t.cluster.tokens_shift);
    const float own_tokens = tokens / static_cast<float>(1 << t.cluster.outputs_shift);
    const float l2 = bytes * (own_rows + own_tokens) / kFromL2;
    // Fewer blocks have fewer bytes in flight.
    const float idle = 1 - static_cast<float>(blocks) / static_cast<float>(sms.all);
    const float dram =
        bytes * own_rows / static_cast<float>(t.order.band()) / kFromDram * (1 + idle / 4);
    // The limits do not quite hide one another, and L2's least of all.
    const float step = std::max({arithmetic, filling, l2, dram}) + 0.38F * l2 + 0.02F * filling;
    return step * static_cast<float>(depth) / 16 + kTileCycles + 6 * groups * tokens;
  };
  const uint32_t tiles = t.order.count() * t.cluster.size(), whole_waves = tiles / t.blocks,
                 rest = tiles % t.blocks;
  return static_cast<float>(whole_waves) * wave(t.blocks) + (rest > 0 ? wave(rest) : 0);
}

void SizeRing(int depth, Tiling* t) {
  const auto [groups, columns] = kShapes[t->shape];
  const int all_panels = DivUp(depth, kPanelDepth);
  t->panel_bytes = (t->rows + DivUp(t->tokens, 8) * 8) * kPanelRowBytes;
  // wgmma reads a whole shape even where a tile is smaller. Those sums are never stored.
  const int overrun = std::max(64 * groups, t->rows + columns) * kPanelRowBytes - t->panel_bytes;
  const int staging = columns >= kStagedTokens ? groups * kStagedTokens * kPanelRowBytes : 0;
  t->shared_bytes = std::min(kBarrierBytes + staging + kRingBytes, kMostSharedBytes);
  const int bytes = t->shared_bytes - kBarrierBytes - staging - overrun;
  t->panels = std::clamp(bytes / LeastStages(columns) / t->panel_bytes, 1, all_panels);
  t->stages = std::min(bytes / (t->panels * t->panel_bytes), kMostStages);
  t->early_panels = std::min(DivUp(kEarlyBytes, t->rows * kPanelRowBytes), all_panels);
}

Tiling FastestTiling(int tokens, int outputs, int depth, bool is_gated, Sms sms) {
  const int unit = is_gated ? 16 : 8;
  Tiling best = TilingOf(0, kShapes[0].tokens, unit, {}, tokens, outputs, is_gated, sms);
  float least = std::numeric_limits<float>::max();
  for (int shape = 0; shape < static_cast<int>(kShapes.size()); ++shape) {
    const auto [groups, tile_tokens] = kShapes[shape];
    if ((tile_tokens == 8) != (tokens <= 8) || tile_tokens >= std::max(2 * tokens, 64)) continue;
    for (int rows = 64 * groups; rows > 64 * (groups - 1); rows -= unit) {
      for (const Cluster cluster : kClusters) {
        const Tiling tiling =
            TilingOf(shape, tile_tokens, rows, cluster, tokens, outputs, is_gated, sms);
        if (tiling.blocks == 0) continue;
        if (const float cycles = Cycles(tiling, depth, sms); cycles < least) {
          least = cycles;
          best = tiling;
        }
      }
    }
  }
  SizeRing(depth, &best);
  return best;
}

}  // namespace

Tiling ChooseTiling(int tokens, int outputs, int depth, bool is_gated, Sms sms) {
  return Remembered<6>({tokens, outputs, depth, is_gated, sms.all, sms.in_fours},
                       [&] { return FastestTiling(tokens, outputs, depth, is_gated, sms); });
}

}  // namespace phi::linear::hopper
