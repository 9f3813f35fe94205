// Data that the fast paths alone would get wrong.
#include <cmath>

#include "tests/kernels/attention/fixture.h"
#include "tests/support/rounding.h"

namespace phi::test {
namespace {

class Extremes : public AttentionFixture {
 protected:
  // With `value` in the rows of tokens [first, end) of the last sequence.
  static DenseTensor WithRows(const DenseTensor& tensor, int64_t first, int64_t end, double value) {
    const DDim& dims = tensor.dims();
    const int64_t width = dims[2] * dims[3], start = (dims[0] - 1) * dims[1];
    std::vector<double> values = AsDoubles(tensor);
    std::fill_n(values.begin() + (start + first) * width, (end - first) * width, value);
    return HostTensor(dtype(), dims, values);
  }

  static double Largest() {
    return VisitFloatType(dtype(), [](auto zero) {
      return static_cast<double>(std::numeric_limits<decltype(zero)>::max());
    });
  }

  // Of the first `queries` of the last sequence, and of every other sequence.
  void ExpectNoEffect(const AttentionInputs& clean, int64_t first, int64_t end,
                      int64_t queries) const {
    const Result expected = Attend(clean);
    const DDim& dims = clean.q.dims();
    const size_t bytes = ((dims[0] - 1) * dims[1] + queries) * dims[2] * dims[3] * SizeOf(dtype());
    for (const double junk : {double{NAN}, double{INFINITY}, -Largest()}) {
      for (const auto member : {&AttentionInputs::k, &AttentionInputs::v}) {
        AttentionInputs in = clean;
        in.*member = WithRows(in.*member, first, end, junk);
        const Result result = Attend(in);
        EXPECT_TRUE(BytesOf(result.out).substr(0, bytes) == BytesOf(expected.out).substr(0, bytes))
            << junk << " in " << (member == &AttentionInputs::k ? "k " : "v ") << dims;
        EXPECT_TRUE(queries < dims[1] || BytesOf(result.lse) == BytesOf(expected.lse));
      }
    }
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(Extremes, testing::ValuesIn(kAttentionDataTypes));

TEST_P(Extremes, AKeyThatTheBiasHidesChangesNoBit) {
  for (const int64_t size : {26, 64, 128}) {
    for (const auto& [length, first, end] : {std::array<int64_t, 3>{4, 3, 4}, {200, 50, 140}}) {
      AttentionInputs in(dtype(), {2, length, 2, size}, {2, length, 1, size});
      for (const int64_t rows : {int64_t{1}, length}) {
        std::vector<double> bias = AsDoubles(RandomTensor(dtype(), {rows, length}, 4));
        for (int64_t row = 0; row < rows; ++row)
          std::fill_n(bias.begin() + row * length + first, end - first, -INFINITY);
        in.bias = HostTensor(dtype(), {rows, length}, bias);
        ExpectNoEffect(in, first, end, length);
      }
    }
  }
}

TEST_P(Extremes, AKeyThatComesLaterChangesNoBitUnderACausalMask) {
  for (const int64_t size : {32, 64, 128}) {
    for (const auto& [length, key] : {std::pair<int64_t, int64_t>{4, 3}, {300, 170}}) {
      AttentionInputs in(dtype(), {1, length, 1, size}, {1, length, 1, size});
      in.causal = true;
      ExpectNoEffect(in, key, key + 1, key);
    }
  }
}

// A resident block then has many jobs, of 192 or 256 queries, and few of them go wrong.
TEST_P(Extremes, AHiddenKeyChangesNoBitInABatchThatFillsTheCard) {
  for (const int64_t length : {192, 256}) {
    const DDim dims{backend() == Backend::GPU ? 264 : 2, length, 1, 64};
    AttentionInputs in(dtype(), dims, dims);
    std::vector<double> bias(length, -INFINITY);
    std::fill_n(bias.begin(), 150, 0);
    in.bias = HostTensor(dtype(), {length}, bias);
    ExpectNoEffect(in, 150, length, length);
  }
}

TEST_P(Extremes, AValueThatIsNotFiniteReachesTheQueriesThatSeeIt) {
  AttentionInputs in(dtype(), {1, 100, 1, 64}, {1, 100, 1, 64});
  in.causal = true;
  std::vector<double> expected = AsDoubles(Attend(in).out), values = AsDoubles(in.v);
  for (const auto& [key, column, value] :
       {std::tuple<int, int, double>{10, 5, INFINITY}, {70, 63, NAN}, {99, 0, -INFINITY}}) {
    values[key * 64 + column] = value;
    for (int query = key; query < 100; ++query) expected[query * 64 + column] = value;
  }
  in.v = HostTensor(dtype(), in.v.dims(), values);
  EXPECT_TRUE(RoundsFrom(Attend(in).out, expected));
}

TEST_P(Extremes, TheLargestValuesHaveAFiniteMean) {
  for (const int64_t size : {32, 64, 128}) {
    AttentionInputs in(dtype(), {1, 70, 1, size}, {1, 500, 1, size});
    // The later keys lead by as much as the lazy maximum allows.
    std::vector<double> bias(500, 7);
    std::fill_n(bias.begin(), 64, 0);
    in.bias = HostTensor(dtype(), {500}, bias);
    for (const double low : {Largest() * 3e-6, Largest() / 2, Largest()}) {
      in.v = RandomTensor(dtype(), in.k.dims(), 3, low, std::min(2 * low, Largest()));
      const DenseTensor out = Attend(in).out;
      EXPECT_TRUE(IsAttention(out, in)) << low;
      EXPECT_THAT(AsDoubles(out), testing::Each(testing::Le(Largest())));
    }
  }
}

TEST_P(Extremes, ManyFaintKeysKeepTheirShare) {
  constexpr int64_t kKeys = 131072;
  const double tail = (kKeys - 1) * std::exp(-17.5), expected = tail / (1 + tail);
  for (const int64_t leader : {int64_t{0}, kKeys / 2, kKeys - 1}) {
    const DDim dims{1, kKeys, 1, 8};
    AttentionInputs in(RandomTensor(dtype(), {1, 1, 1, 8}, 1, 0, 0), RandomTensor(dtype(), dims, 2),
                       WithRows(RandomTensor(dtype(), dims, 3, 1, 1), leader, leader + 1, 0));
    std::vector<double> bias(kKeys);
    bias[leader] = 17.5;
    in.bias = HostTensor(dtype(), {kKeys}, bias);
    EXPECT_TRUE(RoundsFrom(Attend(in).out, std::vector<double>(8, expected),
                           {expected * (EpsilonOf(dtype()) + 1e-3)}))
        << leader;
  }
}

}  // namespace
}  // namespace phi::test
