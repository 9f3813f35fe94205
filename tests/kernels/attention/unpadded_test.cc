#include <cmath>

#include "tests/kernels/attention/fixture.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

using Unpadded = AttentionFixture;
PHI_RUN_ON_EACH_BACKEND_WITH(Unpadded, testing::ValuesIn(kAttentionDataTypes));

AttentionInputs Ragged(DataType dtype, int64_t size, const std::vector<int32_t>& q_offsets,
                       const std::vector<int32_t>& k_offsets, int64_t spare = 0) {
  AttentionInputs in(dtype, {q_offsets.back() + spare, 2, size},
                     {k_offsets.back() + spare, 1, size});
  in.q_offsets = q_offsets;
  in.k_offsets = k_offsets;
  return in;
}

TEST_P(Unpadded, MatchesTheReferenceWithEmptyAndUnequalSequences) {
  for (const int64_t size : {26, 32, 64, 128}) {
    ExpectRightWithEachMask(
        Ragged(dtype(), size, {0, 1, 1, 131, 140, 204}, {0, 65, 70, 206, 206, 209}),
        {5, 2, 130, 136});
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Unpadded, TakesManyShortSequences) {
  std::vector<int32_t> offsets = {0};
  for (int32_t i = 0; i < 500; ++i)
    offsets.push_back(offsets.back() + (i == 250 ? 130 : i * 7 % 11));
  EXPECT_TRUE(AttendsRight(Ragged(dtype(), 64, offsets, offsets)));
}

TEST_P(Unpadded, TakesAnyFiniteScale) {
  AttentionInputs in = Ragged(dtype(), 64, {0, 70}, {0, 70});
  for (const double scale : {0.0, -0.125, 2.0}) {
    in.scale = scale;
    EXPECT_TRUE(AttendsRight(in));
  }
}

TEST_P(Unpadded, EqualsThePaddedFormWithAKeyMask) {
  constexpr int64_t kLongest = 150;
  const std::vector<int32_t> offsets = {0, 150, 157, 221};
  const AttentionInputs ragged = Ragged(dtype(), 64, offsets, offsets);
  std::vector<double> mask(3 * kLongest, -INFINITY);
  const auto padded = [&](const DenseTensor& tokens) {
    const int64_t width = tokens.numel() / offsets.back();
    const std::vector<double> from = AsDoubles(tokens);
    std::vector<double> to(3 * kLongest * width);
    for (int b = 0; b < 3; ++b) {
      std::copy(from.begin() + offsets[b] * width, from.begin() + offsets[b + 1] * width,
                to.begin() + b * kLongest * width);
      std::fill_n(mask.begin() + b * kLongest, offsets[b + 1] - offsets[b], 0);
    }
    return HostTensor(dtype(), {3, kLongest, tokens.dims()[1], 64}, to);
  };
  AttentionInputs in(padded(ragged.q), padded(ragged.k), padded(ragged.v));
  in.bias = HostTensor(dtype(), {3, 1, 1, kLongest}, mask);
  const DenseTensor out = Attend(ragged).out, padded_out = Attend(in).out;
  for (int b = 0; b < 3; ++b) {
    std::vector<double> expected = AsDoubles(padded_out.Slice(b, b + 1));
    const DenseTensor sequence = out.Slice(offsets[b], offsets[b + 1]);
    expected.resize(sequence.numel());
    EXPECT_TRUE(RoundsFrom(sequence, expected));
  }
}

TEST_P(Unpadded, IgnoresNanInOtherSequencesAndZeroesTheTokensInNone) {
  for (const int64_t size : {26, 64, 128}) {
    const std::vector<int32_t> offsets = {2, 72, 80, 85};
    const AttentionInputs clean = Ragged(dtype(), size, offsets, offsets, 9);
    AttentionInputs spoilt = clean;
    for (DenseTensor* tensor : {&spoilt.q, &spoilt.k, &spoilt.v}) {
      std::vector<double> values = AsDoubles(*tensor);
      const int64_t width = tensor->dims()[1] * size;
      for (const auto& [first, count] : {std::pair{0, 2}, {72, 8}, {85, 9}})
        std::fill_n(values.begin() + first * width, count * width, NAN);
      *tensor = HostTensor(dtype(), tensor->dims(), values);
    }
    const DenseTensor expected = Attend(clean).out, out = Attend(spoilt).out;
    EXPECT_TRUE(IsAttention(expected, clean));
    EXPECT_TRUE(BytesOf(out.Slice(0, 72)) == BytesOf(expected.Slice(0, 72)));
    EXPECT_TRUE(BytesOf(out.Slice(80, 94)) == BytesOf(expected.Slice(80, 94)));
    EXPECT_TRUE(std::isnan(AsDoubles(out.Slice(72, 80))[0]));
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Unpadded, ContainsAndReportsBadOffsets) {
  const std::vector<int32_t> good = {0, 10, 20, 30};
  const AttentionInputs clean = Ragged(dtype(), 64, good, good);
  const std::string first = BytesOf(Attend(clean, 12).out.Slice(0, 10));
  for (const std::vector<int32_t>& bad : {std::vector{0, 10, 30, 20},
                                          {0, 10, 20, 31},
                                          {0, 10, 25, 30},
                                          {0, 10, INT32_MAX, INT32_MAX},
                                          {0, 10, 20, INT32_MIN}}) {
    for (const bool of_keys : {false, true}) {
      AttentionInputs in = clean;
      (of_keys ? in.k_offsets : in.q_offsets) = bad;
      const DenseTensor out = Attend(in, 12).out;
      EXPECT_EQ(ctx().TakeDataFaults(), kSequenceOffsetsFault);
      // A last offset below it also counts the first sequence's tokens as in none.
      EXPECT_TRUE(BytesOf(out.Slice(0, 10)) == first || (bad.back() < 0 && !of_keys));
    }
  }
}

TEST_P(Unpadded, GivesASequenceTheSameBitsAloneAndBesideALongerOne) {
  for (const int64_t size : {32, 64, 128}) {
    AttentionInputs both = Ragged(dtype(), size, {0, 300, 400}, {0, 300, 400});
    AttentionInputs one(both.q.Slice(300, 400), both.k.Slice(300, 400), both.v.Slice(300, 400));
    one.q_offsets = one.k_offsets = {0, 100};
    for (const bool causal : {false, true}) {
      one.causal = both.causal = causal;
      EXPECT_TRUE(BytesOf(Attend(both).out.Slice(300, 400)) == BytesOf(Attend(one).out)) << size;
    }
  }
}

}  // namespace
}  // namespace phi::test
