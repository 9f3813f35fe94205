#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "phi/primitives/kps.cuh"
#include "tests/support/backends.h"
#include "tests/support/on_device.cuh"

namespace phi::test {
namespace {

using Compute = OnGpu;
using testing::ElementsAre;

// Its arguments as decimal digits, so that their order shows.
struct Digits {
  __device__ int operator()() const { return 7; }
  __device__ int operator()(int a) const { return -a; }
  __device__ int operator()(int a, int b) const { return 10 * a + b; }
  __device__ int operator()(int a, int b, int c) const { return 100 * a + 10 * b + c; }
  __device__ int operator()(const int* both) const { return 10 * both[1] + both[0]; }
  __device__ float4 operator()(float* state) const {
    *state += 1;
    return {*state, 2 * *state, 3 * *state, 4 * *state};
  }
};

struct EachElementwise {
  __device__ void operator()(const int* in, float* out) const {
    const int rows[2][4] = {{in[0], in[1], in[2], in[3]}, {in[4], in[5], in[6], in[7]}};
    float state = 1;
    kps::ElementwiseConstant<int, float, 2, 2, Digits>(out, Digits());
    kps::ElementwiseUnary<int, float, 2, 2, Digits>(out + 4, rows[0], Digits());
    kps::ElementwiseBinary<int, float, 2, 2, Digits>(out + 8, rows[0], rows[1], Digits());
    kps::ElementwiseTernary<int, float, 2, 2, Digits>(out + 12, rows[0], rows[1], in + 1, Digits());
    kps::ElementwiseAny<int, float, 2, 2, 2, Digits>(out + 16, rows, Digits());
    kps::CycleBinary<int, float, 2, 2, Digits>(out + 20, rows[0], rows[1], Digits());
    kps::ElementwiseRandom<float, float, 3, Digits>(out + 24, Digits(), &state);
  }
};

TEST_F(Compute, EachElementwisePrimitivePassesItsArgumentsInOrder) {
  const std::vector<float> out =
      RunOnDevice(gpu(), {1, 1}, EachElementwise(), std::vector{1, 2, 3, 4, 5, 6, 7, 8},
                  std::vector<float>(28));
  const auto of = [&](int call) { return std::vector(&out[4 * call], &out[4 * call] + 4); };
  EXPECT_THAT(of(0), ElementsAre(7, 7, 7, 7)) << "ElementwiseConstant";
  EXPECT_THAT(of(1), ElementsAre(-1, -2, -3, -4)) << "ElementwiseUnary";
  EXPECT_THAT(of(2), ElementsAre(15, 26, 37, 48)) << "ElementwiseBinary";
  EXPECT_THAT(of(3), ElementsAre(152, 263, 374, 485)) << "ElementwiseTernary";
  EXPECT_THAT(of(4), ElementsAre(51, 62, 73, 84)) << "ElementwiseAny";
  EXPECT_THAT(of(5), ElementsAre(15, 26, 17, 28)) << "CycleBinary";
  EXPECT_THAT(of(6), ElementsAre(2, 4, 6, 0)) << "ElementwiseRandom";
}

struct ReduceLocally {
  __device__ void operator()(const int* in, int* out) const {
    kps::Reduce<int, 3, 2, Digits, kps::details::kLocalMode>(out, in, Digits(), false);
  }
};

TEST_F(Compute, LocalReduceFoldsEachRowIntoItsSeed) {
  EXPECT_THAT(
      RunOnDevice(gpu(), {1, 1}, ReduceLocally(), std::vector{1, 2, 3, 4, 5, 6}, std::vector{8, 9}),
      ElementsAre(8123, 9456));
}

std::vector<int> RandomInts(int count) {
  std::mt19937 random(count);
  return Tabulate<int>(count, [&](int /*i*/) { return static_cast<int>(random() % 2001) - 1000; });
}

// Two calls back to back, so that reusing their memory too early would show.
struct ReduceGlobally {
  __device__ void operator()(const int* in, double* out) const {
    constexpr auto kMode = kps::details::ReduceMode::kGlobalMode;
    const int me = threadIdx.y * blockDim.x + threadIdx.x;
    double sums[2] = {1.0 * in[me], 2.0 * in[me]};
    float16 most(in[me]);
    kps::Reduce<double, 1, 2, kps::AddFunctor<double>, kMode>(sums, nullptr, {}, over_x);
    kps::Reduce<float16, 1, 1, kps::MaxFunctor<float16>, kMode>(&most, nullptr, {}, over_x);
    out[3 * me] = sums[0];
    out[3 * me + 1] = sums[1];
    out[3 * me + 2] = most;
  }
  bool over_x;
};

TEST_F(Compute, GlobalReduceGivesEveryThreadItsGroupsResultInAnyBlock) {
  for (const dim3 block : {dim3(32), dim3(1024), dim3(224), dim3(96, 5), dim3(32, 32), dim3(8, 16),
                           dim3(7, 3), dim3(1, 1000), dim3(1)}) {
    for (const bool over_x : {true, false}) {
      const int threads = block.x * block.y;
      const std::vector<int> in = RandomInts(threads);
      std::vector<double> expected;
      for (int me = 0; me < threads; ++me) {
        double sum = 0, most = -1000;
        for (int other = 0; other < threads; ++other) {
          if (over_x ? me / block.x != other / block.x : me % block.x != other % block.x) continue;
          sum += in[other];
          most = std::max<double>(most, in[other]);
        }
        expected.insert(expected.end(), {sum, 2 * sum, most});
      }
      EXPECT_EQ(RunOnDevice(gpu(), {1, block}, ReduceGlobally{over_x}, in,
                            std::vector<double>(3 * threads)),
                expected)
          << block.x << " x " << block.y << " over x: " << over_x;
    }
  }
}

// Composes the maps v -> a v + b on 16 bits, which is associative but not commutative.
struct Compose {
  HOSTDEVICE int operator()(uint32_t later, uint32_t earlier) const {
    const uint32_t a = later & 0xffff;
    return (a * (earlier >> 16) + (later >> 16)) << 16 | (a * earlier & 0xffff);
  }
};

struct ScanPairs {
  __device__ void operator()(const int* in, int64_t* out) const {
    const int pair[2] = {in[threadIdx.x], in[threadIdx.x + blockDim.x]};
    int64_t scanned[2];
    kps::Cumsum<int, int64_t, Compose>(scanned, pair, Compose());
    out[threadIdx.x] = scanned[0];
    out[threadIdx.x + blockDim.x] = scanned[1];
  }
};

constexpr int kBlockSizes[] = {1, 8, 32, 45, 64, 500, 512, 1024};

TEST_F(Compute, CumsumTakesTheLaterValueFirst) {
  for (const int threads : kBlockSizes) {
    std::vector<int> in = RandomInts(2 * threads);
    for (int& map : in) map = map * 77777 | 1;
    std::vector<int64_t> expected(in.begin(), in.end());
    for (size_t i = 1; i < in.size(); ++i) expected[i] = Compose()(in[i], expected[i - 1]);
    EXPECT_EQ(RunOnDevice(gpu(), {1, threads}, ScanPairs(), in, std::vector<int64_t>(in.size())),
              expected)
        << threads;
  }
}

// Gives the plain sort's values, then the indexed sort's values and indices.
struct SortPairs {
  __device__ void operator()(const float* in, double* out) const {
    const int count = 2 * blockDim.x;
    const int index[2] = {static_cast<int>(threadIdx.x),
                          static_cast<int>(threadIdx.x + blockDim.x)};
    const float pair[2] = {in[index[0]], in[index[1]]};
    double plain[2], indexed[2];
    int from[2];
    kps::Sort<float, double>(plain, pair, count, ascending);
    kps::Sort<float, double, int>(indexed, from, pair, index, count, ascending);
    for (int i = 0; i < 2; ++i) {
      out[index[i]] = plain[i];
      out[count + index[i]] = indexed[i];
      out[2 * count + index[i]] = from[i];
    }
  }
  int ascending;
};

TEST_F(Compute, SortMatchesAStableSortWithNanAsTheLargest) {
  for (const int threads : kBlockSizes) {
    for (const int ascending : {0, 1}) {
      const int count = 2 * threads;
      std::vector<int> keys = RandomInts(count);
      keys[count / 3] = 5000;
      const auto in = Tabulate<float>(count, [&](int i) { return i == count / 3 ? NAN : keys[i]; });
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::sort(order.begin(), order.end(), [&](int a, int b) {
        const int sign = ascending == 1 ? 1 : -1;
        return std::pair(sign * keys[a], a) < std::pair(sign * keys[b], b);
      });
      const auto expected = Tabulate<double>(3 * count, [&](int i) {
        return i < 2 * count ? in[order[i % count]] : order[i % count];
      });
      EXPECT_THAT(RunOnDevice(gpu(), {1, threads}, SortPairs{ascending}, in,
                              std::vector<double>(3 * count)),
                  testing::Pointwise(testing::NanSensitiveDoubleEq(), expected));
    }
  }
}

struct EachReduceOps {
  template <typename Ops>
  __device__ static float Over(const float16* in, Ops ops) {
    auto total = ops.compute(ops.initial(), in[threadIdx.x]);
    return ops.post_process(ops.reduce(total, ops.shfl_sync(0b11, total, 1)));
  }
  __device__ void operator()(const float16* in, float* out) const {
    const float results[] = {Over(in, kps::SumOps<float16, float>()),
                             Over(in, kps::ProdOps<float16, float>()),
                             Over(in, kps::MeanOps<float16, float>(0.5F)),
                             Over(in, kps::MinOps<float16>()),
                             Over(in, kps::MaxOps<float16>()),
                             Over(in, kps::L2NormOps<float16, float>()),
                             Over(in + 1, kps::LogicalAndOps<float16, bool>()),
                             Over(in + 1, kps::LogicalOrOps<float16, bool>())};
    if (threadIdx.x == 0) memcpy(out, results, sizeof(results));
  }
};

TEST_F(Compute, EachReduceOpsReducesTwoLanes) {
  EXPECT_THAT(
      RunOnDevice(gpu(), {1, 2}, EachReduceOps(),
                  std::vector{float16(300), float16(-400), float16(0)}, std::vector<float>(8)),
      ElementsAre(-100, -120000, -50, -400, 300, 500, 0, 1));
}

template <typename To>
struct ConvertPairs {
  __device__ void operator()(const float* in, To* out) const {
    const int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    AlignedVector<float, 4> values;
    Load(in + first, &values);
    Store(kps::ConvertVector<To>(values), out + first);
  }
};

template <typename To>
void CheckConvertVector(const GPUContext& ctx) {
  // Every bfloat16, the ties above them, and the floats on either side of those.
  const auto in = Tabulate<float>(4 << 16, [](uint32_t i) {
    return detail::BitCast<float>((i / 4 << 16) + (i % 4 == 0 ? 0 : 0x7ffe + i % 4));
  });
  const std::vector<To> out =
      RunOnDevice(ctx, {256, 256}, ConvertPairs<To>(), in, std::vector<To>(in.size()));
  for (size_t i = 0; i < in.size(); ++i) {
    ASSERT_TRUE(std::isnan(in[i]) ? std::isnan(out[i]) : out[i].x == To(in[i]).x) << in[i];
  }
}

TEST_F(Compute, ConvertVectorRoundsAsTheHostDoes) {
  CheckConvertVector<float16>(gpu());
  CheckConvertVector<bfloat16>(gpu());
  CheckConvertVector<float8_e4m3fn>(gpu());
  CheckConvertVector<float8_e5m2>(gpu());
}

struct MaxAndMin {
  __device__ void operator()(const float* in, float* out) const {
    out[2 * threadIdx.x] = kps::MaxFunctor<float>()(in[threadIdx.x], in[threadIdx.x + 1]);
    out[2 * threadIdx.x + 1] = kps::MinFunctor<float>()(in[threadIdx.x], in[threadIdx.x + 1]);
  }
};

TEST_F(Compute, NanWinsMaxAndMinOnTheDeviceToo) {
  const auto nan = testing::IsNan();
  EXPECT_THAT(RunOnDevice(gpu(), {1, 3}, MaxAndMin(), std::vector<float>{1, 2, NAN, 3},
                          std::vector<float>(6)),
              ElementsAre(2, 1, nan, nan, nan, nan));
}

}  // namespace
}  // namespace phi::test
