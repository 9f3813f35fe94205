#include <cmath>

#include "tests/kernels/attention/fixture.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using Padded = AttentionFixture;
PHI_RUN_ON_EACH_BACKEND_WITH(Padded, testing::ValuesIn(kAttentionDataTypes));

// Tiles have 32, 64 or 128 keys, and jobs 64 to 256 queries.
TEST_P(Padded, MatchesTheReferenceOnBothSidesOfEachTileEdge) {
  for (const int64_t size : {32, 64, 128}) {
    for (const int64_t length : {1, 15, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 191, 192, 193}) {
      const DDim dims{1, length, 1, size};
      ExpectRightWithEachMask({dtype(), dims, dims}, {1, 1, length, length});
    }
  }
}

// Enough keys to go round each ring of stages, and the full bias in whole vectors.
TEST_P(Padded, TakesGroupedHeadsAndUnequalLengths) {
  for (const int64_t size : {32, 64, 128}) {
    for (const auto& [queries, keys] : {std::pair<int64_t, int64_t>{3, 456}, {200, 24}})
      ExpectRightWithEachMask({dtype(), {2, queries, 4, size}, {2, keys, 2, size}},
                              {2, 4, queries, keys});
  }
}

TEST_P(Padded, TakesAnyHeadSize) {
  for (const int64_t size : {1, 7, 8, 26, 33, 40, 63, 65, 80, 100, 127})
    ExpectRightWithEachMask({dtype(), {2, 9, 2, size}, {2, 136, 1, size}}, {2, 2, 9, 136});
}

TEST_P(Padded, BroadcastsTheBiasByShape) {
  for (const int64_t s : {5, 8}) {
    AttentionInputs in(dtype(), {s, s, 3, 16}, {s, s, 3, 16});
    for (const DDim& dims : {DDim{1, 1, s, s}, DDim{s, 1, 1, s}, DDim{s, 1, s, s}, DDim{1, 3, s, s},
                             DDim{s, 3, s, s}, DDim{1, 3, 1, s}, DDim{s, 3, s, 1}, DDim{s, 1, 1, 1},
                             DDim{s, s}, DDim{s}, make_ddim({})}) {
      in.bias = RandomTensor(dtype(), dims, 4);
      EXPECT_TRUE(AttendsRight(in));
    }
  }
}

TEST_P(Padded, AveragesTheValuesWhenAllScoresAreEqual) {
  for (const int64_t length : {1, 31, 33, 1024, 1025}) {
    const DDim dims{1, length, 1, 8};
    std::vector<double> values(product(dims));
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i / 8 % 2);
    const DenseTensor out =
        Attend({RandomTensor(dtype(), dims, 1, 0, 0), RandomTensor(dtype(), dims, 2),
                HostTensor(dtype(), dims, values)})
            .out;
    const double share = std::floor(static_cast<double>(length) / 2) / static_cast<double>(length);
    EXPECT_TRUE(RoundsFrom(out, std::vector<double>(values.size(), share), {2e-7}));
  }
}

TEST_P(Padded, GivesZerosForHiddenKeysAndStaysFiniteAtTheLowestBias) {
  const double lowest = VisitDataType(dtype(), [](auto zero) {
    return static_cast<double>(std::numeric_limits<decltype(zero)>::lowest());
  });
  constexpr int64_t kKeys = 136;
  AttentionInputs in(dtype(), {1, 2, 1, 64}, {1, kKeys, 1, 64});
  in.v = RandomTensor(dtype(), in.v.dims(), 3, 3, 3);
  for (const int64_t rows : {1, 2}) {
    // Every key is hidden, and then all but the last, which is in a later tile.
    for (const double hidden : {-double{INFINITY}, lowest}) {
      std::vector<double> bias(rows * kKeys, hidden);
      for (const bool hides_all : {true, false}) {
        for (int64_t row = 1; row <= rows; ++row) bias[row * kKeys - 1] = hides_all ? hidden : 0;
        in.bias = HostTensor(dtype(), {rows, kKeys}, bias);
        const double expected = hides_all && std::isinf(hidden) ? 0 : 3;
        EXPECT_TRUE(RoundsFrom(Attend(in).out, std::vector<double>(in.q.numel(), expected),
                               {expected * 8 * EpsilonOf(dtype())}));
      }
    }
  }
  EXPECT_TRUE(AttendsRight({dtype(), {2, 3, 1, 64}, {2, 0, 1, 64}}));
}

TEST_P(Padded, KeepsScoresThatFloat16CannotHold) {
  const DenseTensor q = RandomTensor(dtype(), {1, 3, 1, 64}, 1, 250, 256);
  std::vector<double> keys(size_t{3} * 64, 128);
  std::fill_n(keys.begin() + 64, 64, 256);
  const DenseTensor v = RandomTensor(dtype(), q.dims(), 3);
  const std::vector<double> out =
      AsDoubles(Attend({q, HostTensor(dtype(), q.dims(), keys), v}).out);
  const std::vector<double> values = AsDoubles(v);
  for (size_t i = 0; i < out.size(); ++i) EXPECT_EQ(out[i], values[64 + i % 64]);
}

TEST_P(Padded, ReadsAPackedProductAndKeepsTheStridesOfItsOutput) {
  constexpr int64_t kLength = 70, kHeads = 2, kSize = 64, kWidth = kHeads * kSize;
  const DenseTensor host = RandomTensor(dtype(), {2, kLength, 3, kHeads, kSize}, 1, -2, 2);
  DenseTensor packed = ToDevice(ctx(), host);
  const DDim dims{2, kLength, kHeads, kSize};
  const DenseTensorMeta meta(dtype(), dims, {kLength * 3 * kWidth, 3 * kWidth, kSize, 1});
  const auto part = [&](DenseTensor& whole, size_t which) {
    return DenseTensor::Borrow(static_cast<char*>(whole.data()) + which * kWidth * SizeOf(dtype()),
                               whole.place(), meta);
  };
  const auto gathered = [&](const DenseTensor& whole, int64_t which) {
    const std::vector<double> all = AsDoubles(whole);
    std::vector<double> values(product(dims));
    for (int64_t i = 0; i < product(dims); ++i)
      values[i] = all[(i / kWidth * 3 + which) * kWidth + i % kWidth];
    return HostTensor(dtype(), dims, values);
  };
  DenseTensor results = ToDevice(ctx(), host), out = part(results, 1);
  FindOp("flash_attn")(ctx(), {part(packed, 0), part(packed, 1), part(packed, 2)}, {}, {&out});

  results = ToHost(ctx(), results);
  EXPECT_TRUE(
      IsAttention(gathered(results, 1), {gathered(host, 0), gathered(host, 1), gathered(host, 2)}));
  for (const int gap : {0, 2})
    EXPECT_TRUE(BytesOf(gathered(results, gap)) == BytesOf(gathered(host, gap)));
}

// Each resident block takes several jobs, and from 129 to 256 tokens with heads of 64 they are
// larger.
TEST_P(Padded, GivesASequenceTheSameBitsInABatchThatFillsTheCard) {
  const int64_t times = backend() == Backend::GPU ? 162 : 2;
  for (const auto& [length, size] :
       {std::pair<int64_t, int64_t>{136, 32}, {40, 64}, {136, 64}, {256, 64}, {72, 128}}) {
    AttentionInputs few(dtype(), {7, length, 1, size}, {7, length, 1, size});
    AttentionInputs many(Repeated(few.q, times), Repeated(few.k, times), Repeated(few.v, times));
    for (const int64_t bias_rows : {int64_t{-1}, int64_t{0}, int64_t{1}, length}) {
      many.causal = few.causal = bias_rows < 0;
      if (bias_rows > 0) {
        few.bias = RandomTensor(dtype(), {7, 1, bias_rows, length}, 4);
        many.bias = Repeated(*few.bias, times);
      }
      const DenseTensor out = Attend(many).out, first = out.Slice(0, 7);
      EXPECT_TRUE(IsAttention(first, few)) << bias_rows;
      EXPECT_TRUE(BytesOf(first) == BytesOf(Attend(few).out)) << out.dims() << bias_rows;
      EXPECT_TRUE(BytesOf(out) == BytesOf(Repeated(first, times))) << out.dims() << bias_rows;
    }
  }
}

TEST_P(Padded, GivesASequenceTheSameBitsAloneAndInASmallBatch) {
  const DDim dims{1, 384, backend() == Backend::GPU ? 12 : 1, 64};
  const AttentionInputs one(dtype(), dims, dims);
  const DenseTensor alone = Attend(one).out;
  for (const int64_t times : {2, 8, 11}) {
    const AttentionInputs many(Repeated(one.q, times), Repeated(one.k, times),
                               Repeated(one.v, times));
    EXPECT_TRUE(BytesOf(Attend(many).out) == BytesOf(Repeated(alone, times))) << times;
  }
}

}  // namespace
}  // namespace phi::test
