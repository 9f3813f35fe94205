// The host's choice of tiles for Hopper, which needs no GPU.
#include "kernels/linear/tiling.h"

#include <gmock/gmock.h>

#include <set>
#include <string>

#include "phi/phi.h"
#include "tests/kernels/linear/layers.h"

namespace phi::linear::hopper {
namespace {

constexpr Sms kH100{132, 120};

std::set<std::string> PathsOfTheTestedLayers(bool is_gated) {
  std::vector<test::Layer> layers = test::AwkwardLayers();
  layers.push_back(test::TypicalLayer());
  std::set<std::string> paths;
  for (const auto& [outputs, depth, batches] : layers) {
    if (outputs % 8 != 0) continue;  // it cannot take the staged store
    for (const int64_t tokens : batches) {
      const Tiling t = ChooseTiling(tokens, outputs, depth, is_gated, kH100);
      paths.insert(Sprintf("shape %d", t.shape));
      paths.insert(Sprintf("clusters of %d x %d", 1 << t.cluster.outputs_shift,
                           1 << t.cluster.tokens_shift));
      if (static_cast<int>(t.order.count()) * t.cluster.size() > t.blocks)
        paths.insert(Sprintf("several tiles of %d tokens for a block", kShapes[t.shape].tokens));
      if (numeric::DivUp(outputs, int64_t{t.outputs}) % (1 << t.cluster.outputs_shift) != 0)
        paths.insert("a block with no outputs");
      if (t.order.token_tiles() % t.order.band() != 0) paths.insert("a narrow last band");
      if (kShapes[t.shape].tokens >= kStagedTokens && t.cluster.size() == 1)
        paths.insert("a large tile with no cluster");
      if (t.panels > 1 && depth > t.stages * t.panels * kPanelDepth)
        paths.insert("a second lap of deep stages");
    }
  }
  return paths;
}

// When the cost model changes and this fails, change the sizes in layers.h.
TEST(LinearTiling, TheTestedLayersTakeEveryPath) {
  std::set<std::string> wanted = {
      "a block with no outputs",     "a narrow last band", "a large tile with no cluster",
      "a second lap of deep stages", "clusters of 2 x 1",  "clusters of 4 x 1",
      "clusters of 1 x 2",           "clusters of 2 x 2"};
  for (size_t shape = 0; shape < kShapes.size(); ++shape) {
    wanted.insert(Sprintf("shape %d", shape));
    wanted.insert(Sprintf("several tiles of %d tokens for a block", kShapes[shape].tokens));
  }
  for (const bool is_gated : {false, true})
    EXPECT_THAT(PathsOfTheTestedLayers(is_gated), testing::IsSupersetOf(wanted)) << is_gated;
}

void ExpectItCanRun(const Tiling& t, int sm_count) {
  constexpr int kMostSharedBytes = 227 << 10;
  const int group_rows = 64 * kShapes[t.shape].groups;
  EXPECT_TRUE(t.blocks >= 1 && t.blocks <= sm_count && t.blocks % t.cluster.size() == 0);
  EXPECT_TRUE(t.outputs % 8 == 0 && t.rows <= group_rows);
  // A consumer may hold one stage while it waits for the next.
  EXPECT_TRUE(t.panels >= 1 && t.stages >= 2 && t.stages <= kMostStages);
  // wgmma reads a whole shape, even from the ring's last panel.
  const int last_panel = (t.stages * t.panels - 1) * t.panel_bytes;
  EXPECT_LE(kBarrierBytes + last_panel +
                std::max(t.rows + kShapes[t.shape].tokens, group_rows) * kPanelRowBytes,
            t.shared_bytes);
  EXPECT_LE(t.shared_bytes, kMostSharedBytes);
}

TEST(LinearTiling, EveryChoiceFitsTheCard) {
  for (const Sms sms : {Sms{1, 0}, {7, 4}, {114, 104}, {132, 128}, kH100}) {
    for (const int tokens : {1, 8, 9, 32, 33, 64, 65, 129, 257, 2049, 70000}) {
      for (const int outputs : {1, 8, 72, 576, 4096, 49155}) {
        for (const int depth : {1, 64, 960, 14336}) {
          for (const bool is_gated : {false, true}) {
            ExpectItCanRun(ChooseTiling(tokens, outputs, depth, is_gated, sms), sms.all);
            ASSERT_FALSE(HasFailure()) << Sprintf("%d x %d x %d on %d SMs, gated: %d", tokens,
                                                  outputs, depth, sms.all, is_gated);
          }
        }
      }
    }
  }
}

TEST(LinearTiling, TheOrderHasEachTileOnce) {
  for (const int output_tiles : {1, 2, 7}) {
    for (const int token_tiles : {1, 2, 8, 9, 16, 21}) {
      const TileOrder order(output_tiles, 256 * token_tiles - 5, 256);
      std::multiset<std::pair<int, int>> visited, all;
      for (uint32_t i = 0; i < order.count(); ++i)
        visited.emplace(order[i].of_outputs, order[i].of_tokens);
      for (int i = 0; i < output_tiles * token_tiles; ++i)
        all.emplace(i / token_tiles, i % token_tiles);
      EXPECT_EQ(visited, all);
    }
  }
}

}  // namespace
}  // namespace phi::linear::hopper
