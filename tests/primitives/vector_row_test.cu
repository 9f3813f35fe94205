#include "phi/primitives/vector_row.cuh"

#include <numeric>

#include "phi/extension.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

// Element i of the row holds i + 1, and the padding is 0. Each way of reading adds its own weight
// to counts[i] for a right value at a right index, and anything else spoils counts[size].
template <typename T>
__global__ void CountVisits(const T* data, int size, int* counts) {
  kps::WaitForPriorKernel();
  constexpr int kWidth = kps::VectorRow<T>::kWidth;
  const kps::VectorRow<T> row(data, size, 0);
  const auto count = [&](T value, bool is_right, int weight) {
    atomicAdd(&counts[is_right && value >= 1 && value <= size ? value - 1 : size], weight);
  };
  for (int vector = kps::LaneId(); vector < row.vector_count() + 2; vector += kps::kWarpSize) {
    const auto values = row.Load(vector);
    for (int i = 0; i < kWidth; ++i) {
      if (values[i] != 0) count(values[i], values[i] == row.FirstIndex(vector) + i + 1, 1);
    }
  }
  for (int tile = 0; tile < row.vector_count() + 64; tile += 2 * kps::kWarpSize) {
    row.template WarpForEach<2>(tile, [&](T value, int first, T /*unmasked*/) {
      if (value != 0) count(value, first == row.FirstIndex(row.VectorOf(value - 1)), 10);
    });
    row.template WarpForEachIndexed<2>(
        tile, [&](T value, int index) { count(value, value == index + 1, 100); });
    for (const int parity : {0, 1}) {
      row.ForEach(row.template WarpPick<2>(
                      tile, [&](T value) { return value != 0 && value % 2 == parity; }),
                  [&](T value, int index) { count(value, value == index + 1, 1000); });
    }
  }
}

template <typename T>
void ExpectEachElementVisitedOnce(const GPUContext& ctx) {
  for (const int size : {1, 2, 3, 7, 8, 9, 255, 256, 257, 511, 512, 1025}) {
    std::vector<T> values(size);
    std::iota(values.begin(), values.end(), 1);
    std::vector<int> expected(size, 1111);
    expected.push_back(0);
    for (int shift = 0; shift < kps::VectorRow<T>::kWidth; ++shift) {
      GuardedTensor row(ctx, {CppTypeToDataType<T>::Type(), {size}}, shift);
      CopyBytes(ctx, row.tensor().data(), values.data(), size * sizeof(T));
      DenseTensor counts = ToDevice(ctx, HostTensor({size + 1}, std::vector<int>(size + 1)));
      Launch<CountVisits<T>>(ctx, {1, kps::kWarpSize}, row.tensor().template data<T>(), size,
                             counts.data<int>());
      ASSERT_EQ(Download<int>(ctx, counts), expected) << size << " shifted by " << shift;
    }
  }
}

using VectorRow = OnGpu;

TEST_F(VectorRow, ReadsEachElementOnceAtAnySizeAndAlignment) {
  ExpectEachElementVisitedOnce<int32_t>(gpu());
  ExpectEachElementVisitedOnce<int16_t>(gpu());
}

}  // namespace
}  // namespace phi::test
