// Each test writes the registers out one by one, or fills them so, to show who owns what.
#include <tuple>

#include "phi/compat/kernel_primitive_api.cuh"
#include "tests/support/backends.h"
#include "tests/support/on_device.cuh"

namespace phi::test {
namespace {

using DataMovers = OnGpu;
using testing::ElementsAre;

constexpr int kThreads = 32;
constexpr int kKept = 99;  // what a skipped register or element holds

template <typename T>
std::vector<T> Source(int count = 1024) {
  return Tabulate<T>(count, [](int i) { return i % 89; });
}

template <int N, typename T, typename Out>
__device__ void Dump(const T* registers, Out* out) {
  for (int i = 0; i < N; ++i) out[(threadIdx.y * BLOCK_NUM_X + THREAD_ID_X) * N + i] = registers[i];
}

template <typename T, int NX, bool IsBoundary>
struct Read1D {
  __device__ void operator()(const T* in, T* out) const {
    T registers[NX];
    kps::Init<T, NX>(registers, T(kKept));
    kps::ReadData<T, NX, 1, IsBoundary>(registers, in + shift, num);
    Dump<NX>(registers, out);
  }
  int shift, num;
};

template <typename T, int NX, bool IsBoundary>
struct Write1D {
  __device__ void operator()(const T* in, T* out) const {
    T registers[NX];
    kps::Init<T, NX>(registers, in + threadIdx.x * NX, NX);
    kps::WriteData<T, NX, 1, IsBoundary>(out + shift, registers, num);
  }
  int shift, num;
};

template <typename T, int NX, bool IsBoundary>
void CheckConsecutive(const GPUContext& ctx, int num) {
  constexpr int kTile = kThreads * NX;
  const std::vector<T> in = Source<T>();
  for (const int shift : {0, 1, 2, 4}) {
    SCOPED_TRACE(Sprintf("%s x %d, %d of them from %d", kDataTypeOf<T>, NX, num, shift));
    EXPECT_EQ(RunOnDevice(ctx, {1, kThreads}, Read1D<T, NX, IsBoundary>{shift, num}, in,
                          std::vector<T>(kTile)),
              Tabulate<T>(kTile, [&](int i) { return i < num ? in[shift + i] : T(kKept); }));
    EXPECT_EQ(RunOnDevice(ctx, {1, kThreads}, Write1D<T, NX, IsBoundary>{shift, num}, in,
                          std::vector<T>(kTile + 8, T(kKept))),
              Tabulate<T>(kTile + 8, [&](int i) {
                return i >= shift && i < shift + num ? in[i - shift] : T(kKept);
              }));
  }
}

template <typename T, int NX>
void CheckConsecutive(const GPUContext& ctx) {
  CheckConsecutive<T, NX, false>(ctx, kThreads * NX);
  for (const int num : {0, 1, 5 * NX, 5 * NX + 1, kThreads * NX}) {
    CheckConsecutive<T, NX, true>(ctx, num);
  }
}

TEST_F(DataMovers, ReadDataAndWriteDataOwnConsecutiveElementsAtAnyAlignment) {
  CheckConsecutive<int8_t, 16>(gpu());
  CheckConsecutive<float16, 8>(gpu());
  CheckConsecutive<bfloat16, 6>(gpu());
  CheckConsecutive<float, 3>(gpu());
  CheckConsecutive<float, 8>(gpu());
  CheckConsecutive<double, 2>(gpu());
}

struct FillTuples {
  __device__ void operator()(const int* in, double* out) const {
    using Args = std::tuple<double, int, int>;
    Args args[2];
    kps::Init<double, Args, 0, 2>(args, 0.5);
    kps::Init<int, Args, 1, 2>(args, 7);
    kps::Init<int, Args, 2, 2>(args, 8);
    kps::ReadData<int, 2, 1, Args, 1, true>(args, in + 1, 3);
    kps::ReadDataBc<int, 2, 1, Args, 2, true>(args, in + 4, 0, config, 3);
    double digits[2];
    for (int i = 0; i < 2; ++i) {
      digits[i] = std::get<0>(args[i]) + std::get<1>(args[i]) + 10 * std::get<2>(args[i]);
    }
    Dump<2>(digits, out);
  }
  kps::details::BroadcastConfig config{{2, 2}, {1, 2}, 2};
};

TEST_F(DataMovers, TupleFormsChangeOneField) {
  EXPECT_THAT(RunOnDevice(gpu(), {1, 2}, FillTuples(), Source<int>(), std::vector<double>(4)),
              ElementsAre(41.5, 42.5, 53.5, 87.5));
}

struct InitRegisters {
  __device__ void operator()(const int64_t* in, int64_t* out) const {
    int64_t registers[3];
    kps::InitWithDataIndex<int64_t, 3, 1>(registers, int64_t{1} << 32);
    kps::Init<int64_t, 3, true>(registers, in + 5, threadIdx.x);
    Dump<3>(registers, out);
  }
};

TEST_F(DataMovers, InitCopiesAThreadsFirstValuesOverItsIndices) {
  constexpr int64_t kBase = int64_t{1} << 32;
  EXPECT_THAT(
      RunOnDevice(gpu(), {1, 2}, InitRegisters(), Source<int64_t>(), std::vector<int64_t>(6)),
      ElementsAre(kBase, kBase + 1, kBase + 2, 5, kBase + 4, kBase + 5));
}

constexpr int kRowStride = 100;

template <int NX, int NY, bool IsBoundary>
struct Move2D {
  __device__ void operator()(const int8_t* in, float* out) const {
    int registers[NX * NY];
    kps::Init<int, NX * NY>(registers, kKept);
    kps::ReadData<int8_t, int, NX, NY, IsBoundary>(registers, in, columns, rows * kRowStride,
                                                   kThreads, kRowStride);
    if (!writes_back) return Dump<NX * NY>(registers, out);
    kps::WriteData<int, float, NX, NY, IsBoundary>(out, registers, columns, rows * kRowStride,
                                                   kThreads, kRowStride);
  }
  int columns, rows;
  bool writes_back;
};

template <int NX, int NY, bool IsBoundary>
void CheckStrided(const GPUContext& ctx, int columns, int rows) {
  const std::vector<int8_t> in = Source<int8_t>();
  const std::vector<float> blank(kThreads * NX * NY + kRowStride * NY, -1);
  std::vector<float> registers = blank, written = blank;
  for (int slot = 0; slot < kThreads * NX * NY; ++slot) {
    const int column = slot / (NX * NY) + slot % NX * kThreads, row = slot / NX % NY;
    const int offset = row * kRowStride + column;
    registers[slot] = column < columns && row < rows ? written[offset] = in[offset] : kKept;
  }
  using Move = Move2D<NX, NY, IsBoundary>;
  EXPECT_EQ(RunOnDevice(ctx, {1, kThreads}, Move{columns, rows, false}, in, blank), registers);
  EXPECT_EQ(RunOnDevice(ctx, {1, kThreads}, Move{columns, rows, true}, in, blank), written);
}

TEST_F(DataMovers, TwoDimensionalFormsAreStridedAndCheckEveryBound) {
  CheckStrided<2, 3, false>(gpu(), 2 * kThreads, 3);
  CheckStrided<2, 3, true>(gpu(), 40, 2);
  CheckStrided<1, 3, true>(gpu(), 7, 2);
  CheckStrided<3, 1, true>(gpu(), 7, 1);
  CheckStrided<1, 1, true>(gpu(), 7, 0);
}

template <bool IsBoundary>
struct ReadBroadcast {
  __device__ void operator()(const int16_t* in, int16_t* out) const {
    int16_t registers[8];
    kps::Init<int16_t, 8>(registers, int16_t{kKept});
    if (is_2d) {
      kps::ReadDataBc<int16_t, 4, 2, IsBoundary>(registers, in, offset, config, total, kThreads,
                                                 4 * kThreads);
    } else {
      kps::ReadDataBc<int16_t, 8, 1, IsBoundary>(registers, in, offset, config, total);
    }
    Dump<8>(registers, out);
  }
  kps::details::BroadcastConfig config;
  int64_t offset, total;
  bool is_2d;
};

TEST_F(DataMovers, ReadDataBcServesOutputIndicesEvenPastTwoToTheThirtySecond) {
  const std::vector<int16_t> in = Source<int16_t>(), blank(8 * kThreads);
  for (const int64_t inner : {3, 16, 21}) {
    for (const int64_t kept_inner : {inner, int64_t{1}}) {
      for (const bool is_2d : {false, true}) {
        const int64_t middle = int64_t{1} << 31, offset = inner * middle * 2 - 96;
        const kps::details::BroadcastConfig config({inner, middle, 5}, {kept_inner, 1, 5}, 3);
        const auto expected = [&](int count) {
          return Tabulate<int16_t>(8 * kThreads, [&](int slot) {
            const int64_t i = offset + (is_2d ? slot / 8 + slot % 8 * kThreads : slot);
            if (i >= offset + count) return kKept;
            return int{in[i / inner / middle * kept_inner + i % inner % kept_inner]};
          });
        };
        EXPECT_EQ(RunOnDevice(gpu(), {1, kThreads}, ReadBroadcast<false>{config, offset, 0, is_2d},
                              in, blank),
                  expected(8 * kThreads));
        EXPECT_EQ(RunOnDevice(gpu(), {1, kThreads},
                              ReadBroadcast<true>{config, offset, offset + 101, is_2d}, in, blank),
                  expected(101));
      }
    }
  }
}

template <int NX>
struct ReadForReduce {
  struct EveryOther {
    __device__ int64_t operator()(int64_t index) const { return 2 * index; }
  };
  __device__ void operator()(const int* in, int* out) const {
    using Negate = kps::InverseFunctor<int>;
    int registers[NX * 2];
    kps::Init<int, NX * 2>(registers, kKept);
    kps::ReadDataReduce<int, int, NX, 2, 1, EveryOther, Negate, true>(
        registers, in, 10, EveryOther(), 3, size_ny, 2, 2, Negate(), reduce_last_dim);
    Dump<NX * 2>(registers, out);
  }
  int size_ny;
  bool reduce_last_dim;
};

TEST_F(DataMovers, ReadDataReduceWalksTheReducedAxis) {
  const auto run = [&](auto body, int slots) {
    return RunOnDevice(gpu(), {1, dim3(2, 2)}, body, Source<int>(), std::vector<int>(4 * slots));
  };
  EXPECT_THAT(run(ReadForReduce<1>{3, true}, 2),
              ElementsAre(-20, -24, -22, kKept, -20, -24, -22, kKept));
  EXPECT_THAT(run(ReadForReduce<1>{3, false}, 2),
              ElementsAre(-20, -24, -20, -24, -22, kKept, -22, kKept));
  EXPECT_THAT(run(ReadForReduce<2>{7, true}, 4),
              ElementsAre(-20, -28, -24, -32, -22, -30, -26, kKept,  //
                          -20, kKept, -24, kKept, -22, kKept, -26, kKept));
}

}  // namespace
}  // namespace phi::test
