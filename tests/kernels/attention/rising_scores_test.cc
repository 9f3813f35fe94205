// The GPU rescales a row's sums only when a tile's scores are far above the earlier ones.
#include <cmath>

#include "tests/kernels/attention/fixture.h"

namespace phi::test {
namespace {

class RisingScores : public AttentionFixture {
 protected:
  template <typename BiasOf>
  DenseTensor KeyBias(int64_t keys, BiasOf bias_of) const {
    std::vector<double> values(keys);
    for (int64_t key = 0; key < keys; ++key) values[key] = bias_of(static_cast<double>(key));
    return HostTensor(dtype(), {keys}, values);
  }

  // They rise every few tiles, rise in each, fall, and jump by either side of what float16 holds.
  std::vector<DenseTensor> Biases(int64_t keys) const {
    std::vector<DenseTensor> biases;
    for (const double slope : {0.07, 0.25, -0.25})
      biases.push_back(KeyBias(keys, [&](double key) { return slope * key; }));
    for (const double jump : {2, 4, 7, 9, 12, 200}) {
      biases.push_back(KeyBias(keys, [&](double key) { return key >= 140 ? jump : 0; }));
      biases.push_back(KeyBias(keys, [&](double key) { return key == 301 ? jump : 0; }));
    }
    return biases;
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(RisingScores, testing::ValuesIn(kAttentionDataTypes));

TEST_P(RisingScores, MatchTheReference) {
  for (const int64_t size : {32, 64, 128}) {
    AttentionInputs in(dtype(), {1, 20, 1, size}, {1, 500, 1, size});
    for (const DenseTensor& bias : Biases(500)) {
      in.bias = bias;
      EXPECT_TRUE(AttendsRight(in));
    }
  }
}

TEST_P(RisingScores, MatchTheReferenceWithoutABias) {
  for (const int64_t size : {32, 64, 128}) {
    const DDim dims{1, 500, 1, size};
    std::vector<double> keys(product(dims));
    for (int64_t i = 0; i < product(dims); ++i)
      keys[i] = std::floor(static_cast<double>(i) / static_cast<double>(size)) / 64;
    AttentionInputs in(RandomTensor(dtype(), {1, 200, 1, size}, 1, 0, 2),
                       HostTensor(dtype(), dims, keys), RandomTensor(dtype(), dims, 3));
    for (const bool causal : {false, true}) {
      in.causal = causal;
      EXPECT_TRUE(AttendsRight(in));
    }
  }
}

// With a sequence for each SM, heads of 64 go to jobs of 192 and of 256 queries.
TEST_P(RisingScores, MatchTheReferenceInTheLargestJobs) {
  const int64_t times = backend() == Backend::GPU ? 132 : 1;
  for (const int64_t queries : {380, 250}) {
    AttentionInputs one(dtype(), {1, queries, 1, 64}, {1, 380, 1, 64});
    AttentionInputs many(Repeated(one.q, times), Repeated(one.k, times), Repeated(one.v, times));
    EXPECT_TRUE(IsAttention(Attend(many).out.Slice(times - 1, times), one));
    for (const DenseTensor& bias : Biases(380)) {
      many.bias = one.bias = bias;
      EXPECT_TRUE(IsAttention(Attend(many).out.Slice(times - 1, times), one));
    }
  }
}

TEST_P(RisingScores, OfOneQueryChangeNoBitOfAnother) {
  constexpr int64_t kQueries = 16, kKeys = 400;
  for (const int64_t size : {32, 64, 128}) {
    AttentionInputs in(dtype(), {1, kQueries, 1, size}, {1, kKeys, 1, size});
    std::vector<double> bias(kQueries * kKeys);
    const auto climb = [&](int64_t query, double slope) {
      for (int64_t key = 0; key < kKeys; ++key)
        bias[query * kKeys + key] = slope * static_cast<double>(key);
      in.bias = HostTensor(dtype(), {kQueries, kKeys}, bias);
      const std::vector<double> out = AsDoubles(Attend(in).out);
      return std::vector<double>(out.begin(), out.begin() + size);
    };
    const std::vector<double> alone = climb(0, 0.04);
    for (const int64_t neighbour : {1, 8}) EXPECT_EQ(climb(neighbour, 0.3), alone) << size;
  }
}

}  // namespace
}  // namespace phi::test
