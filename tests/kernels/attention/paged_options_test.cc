// Each shape, layout and attribute of paged_attention, against the float64 reference.
#include <cmath>

#include "tests/kernels/attention/paged_fixture.h"
#include "tests/support/cache_layouts.h"

namespace phi::test {
namespace {

class PagedOptions : public PagedFixture {
 protected:
  // A decode over two splits, a prefill, a later chunk, an idle sequence, and more queries than
  // keys. On the GPU the prefill takes two tiles of rows, and the chunk crosses a split's edge.
  PagedInputs Mixed(const PagedShape& shape = {}) const {
    if (is_gpu()) return Random({{1, 530}, {66, 66}, {5, 259}, {0, 7}, {4, 2}}, shape, 1);
    return Random({{1, 70}, {9, 9}, {3, 35}, {0, 7}, {4, 2}}, shape, 1);
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(PagedOptions, testing::ValuesIn(kAttentionDataTypes));

TEST_P(PagedOptions, TakesEachPageSize) {
  for (int64_t page_size = 1; page_size <= 256; page_size *= 2)
    EXPECT_TRUE(AttendsRight(Mixed({2, 1, 64, page_size})));
}

TEST_P(PagedOptions, TakesEachHeadSize) {
  // The usual ones, and some that are padded, or are not whole vectors.
  for (const int64_t size : {64, 96, 128, 256, 1, 8, 65, 136, 255}) {
    for (const bool is_e4m3 : {false, true})
      EXPECT_TRUE(AttendsRight(Mixed({2, 1, size, 16, is_e4m3})));
  }
}

// The GPU assumes that the running maximum stays, and takes a tile again if it did not. Here it
// leaps in every third tile, while the product of the tile before is still under way.
TEST_P(PagedOptions, ScoresMayKeepLeaping) {
  for (const int64_t size : {64, 128, 256}) {
    PagedInputs in = Random({{1, 700}, {is_gpu() ? 130 : 2, 700}}, {2, 1, size});
    FillElements(&in.q, 0, in.q.numel(), 1);
    in.FillKeys(&in.k_cache, [](int64_t key, int64_t /*head*/) {
      return static_cast<double>(key - key % 192) / 2;
    });
    in.scale = 1 / static_cast<float>(size);
    EXPECT_TRUE(AttendsRight(in));
  }
}

TEST_P(PagedOptions, TakesEachNumberOfKeyHeads) {
  // Up to eight blocks take neighbouring key heads together. A ratio of 130 passes a tile's rows.
  for (const auto& [heads, key_heads] :
       {std::pair{1, 1}, {3, 3}, {5, 5}, {6, 6}, {16, 8}, {130, 1}})
    EXPECT_TRUE(AttendsRight(Random({{1, 300}, {2, 20}}, {heads, key_heads, 16})));
}

TEST_P(PagedOptions, MasksByPositionAndWindow) {
  PagedInputs in = Mixed();
  for (const bool causal : {true, false}) {
    for (const int window : {0, 1, 7, 64, 65, 300}) {
      in.causal = causal;
      in.window = window;
      EXPECT_TRUE(AttendsRight(in)) << "causal " << causal << ", window " << window;
    }
  }
}

TEST_P(PagedOptions, ScalesAndThenCapsTheScores) {
  PagedInputs in = Mixed();
  for (const float scale : {0.125F, 1.0F, 0.0F, -0.25F}) {
    for (const float soft_cap : {0.0F, 0.5F, 50.0F, 1e30F}) {
      in.scale = scale;
      in.soft_cap = soft_cap;
      EXPECT_TRUE(AttendsRight(in)) << "scale " << scale << ", soft_cap " << soft_cap;
    }
  }
}

TEST_P(PagedOptions, ASinkIsNeitherScaledNorCapped) {
  PagedInputs in = Mixed();
  // Two that compete with the keys, one that drowns them, and one that is not there.
  in.sinks = HostTensor<float>({4}, {-1, 5, 200, -INFINITY});
  EXPECT_TRUE(AttendsRight(in));
  in.soft_cap = 2;
  in.window = 20;
  EXPECT_TRUE(AttendsRight(in));
}

TEST_P(PagedOptions, E4m3HasNoScaleOrOneOrOneForEachHead) {
  PagedInputs in = Mixed({4, 2, 128, 16, true});
  const DenseTensor one = HostTensor<float>({1}, {0.3F}),
                    each = HostTensor<float>({2}, {1.7F, 0.01F});
  using Scale = optional<DenseTensor>;
  for (const auto& [k_scale, v_scale] :
       {std::pair<Scale, Scale>{one, each}, {each, one}, {none, each}, {each, none}}) {
    in.k_scale = k_scale;
    in.v_scale = v_scale;
    in.soft_cap = v_scale ? 0 : 3;  // the cap comes after k_scale
    EXPECT_TRUE(AttendsRight(in));
  }
}

TEST_P(PagedOptions, TokensOutsideEverySequenceIgnoreTheSinks) {
  PagedInputs in = Random({{3, 9}, {2, 20}}, {}, 4);
  in.sinks = RandomTensor(DataType::FLOAT32, {4}, 4);
  in.offsets = OffsetsTensor({2, 5, 7});
  EXPECT_TRUE(AttendsRight(in));
  EXPECT_TRUE(AttendsRight(Random({}, {}, 3)));
}

TEST_P(PagedOptions, EachLayoutOfTheCachesGivesTheSameBits) {
  for (const PagedShape& shape : {PagedShape{4, 2, 128}, {4, 2, 96, 4}, {4, 2, 64, 64, true}}) {
    const PagedInputs plain = Mixed(shape);
    const PagedResult expected = Attend(plain);
    EXPECT_TRUE(IsPagedAttention(expected, plain));
    for (const CacheLayout& layout : CacheLayouts(plain.k_cache.dims())) {
      PagedInputs in = plain;
      layout.Apply(ctx(), &in.k_cache, &in.v_cache);
      EXPECT_TRUE(Attend(in).Bits() == expected.Bits()) << layout.name << " " << in.k_cache.dims();
    }
  }
}

TEST_P(PagedOptions, QAndOutAndTheTablesMayHaveGaps) {
  const PagedInputs plain = Mixed();
  const std::string expected = BytesOf(Attend(plain).out);
  for (const int64_t gap : {1, 8}) {
    PagedInputs in = plain.On(ctx());
    in.q = SpacedCopy(ctx(), plain.q, gap);
    in.tables = SpacedCopy(ctx(), plain.tables, gap);
    DenseTensor out = SpacedCopy(ctx(), plain.q, gap);
    FindOp("paged_attention")(ctx(), in.Tensors(), in.Attributes(), {&out});
    EXPECT_TRUE(BytesOf(ReadView(ctx(), out)) == expected) << gap;

    // With q's values back in its rows, out matches q in the gaps too.
    WriteView(ctx(), plain.q, out);
    const DDim span{static_cast<int64_t>(out.span_bytes())};
    const auto bytes_of = [&](DenseTensor& view) {
      return BytesOf(
          ToHost(ctx(), DenseTensor::Borrow(view.data(), view.place(), {DataType::UINT8, span})));
    };
    EXPECT_TRUE(bytes_of(out) == bytes_of(in.q)) << gap;
  }
}

}  // namespace
}  // namespace phi::test
