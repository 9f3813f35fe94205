// A warp's matrix products on tensor cores, for float16 and bfloat16, from sm_80 on.
//
// Internal names: LoadEightRows, LoadTransposedFragment, StoreTransposedFragment, TransposeInQuads.
#pragma once

#include <cstdint>
#include <type_traits>

#include "phi/primitives/shared_tile.cuh"
#include "phi/primitives/vector_convert.h"

namespace phi::kps {

// A warp's 16 x kColumns floats. Four neighbouring lanes, a quad, share two rows that lie 8 apart,
// and each has two of every 8 columns.
template <int kItsColumns>
struct Accumulator {
  static constexpr int kColumns = kItsColumns;
  static constexpr int kCount = kColumns / 2;

  // Which of the lane's two rows value i is in.
  __device__ static constexpr int HalfOf(int i) { return i / 2 % 2; }
  __device__ static int Row(int half) { return LaneId() / 4 + 8 * half; }
  // Value i is in column FirstColumn() + ColumnStep(i).
  __device__ static int FirstColumn() { return LaneId() % 4 * 2; }
  __device__ static constexpr int ColumnStep(int i) { return i / 4 * 8 + i % 2; }

  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }

  float values[kCount];
};

namespace details {

template <typename T>
__device__ constexpr void RequireSixteenBitFloat() {
  static_assert(std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>,
                "The tensor-core primitives take only phi::float16 and phi::bfloat16");
}

}  // namespace details

// 16 x 16 values of 16 bits, in pairs, placed like 16 columns of an Accumulator.
using Fragment = AlignedVector<uint32_t, 4>;

// Columns 16 * part onward, rounded to T.
template <typename T, int kColumns>
__device__ Fragment ToFragment(const Accumulator<kColumns>& from, int part) {
  details::RequireSixteenBitFloat<T>();
  AlignedVector<float, 8> values;
#pragma unroll
  for (int i = 0; i < 8; ++i) values[i] = from[8 * part + i];
  return detail::BitCast<Fragment>(ConvertVector<T>(values));
}

namespace details {

// Four matrices of 8 rows, each of one vector. Lane 8 i + r names row r of matrix i.
template <bool kTransposed>
__device__ Fragment LoadMatrices(const void* row) {
  const uint32_t address = SharedAddress(row);
  Fragment f;
  if constexpr (kTransposed) {  // NOLINT(bugprone-branch-clone): the asm differs
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
                 : "r"(address)
                 : "memory");
  }
  return f;
}

}  // namespace details

// The 16 x 16 values from (row, column) on. With kTransposed, each 8 x 8 quarter is transposed.
template <bool kTransposed = false, typename Tile>
__device__ Fragment LoadFragment(const Tile& tile, int row, int column) {
  return details::LoadMatrices<kTransposed>(
      tile.At(row + LaneId() % 16, column + LaneId() / 16 * kVectorWidth<typename Tile::Element>));
}

// Four vectors of each of 8 rows. A quad has a row, and its lanes a word each of every vector.
template <typename Tile>
__device__ Fragment LoadEightRows(const Tile& tile, int row, int column) {
  return details::LoadMatrices<false>(
      tile.At(row + LaneId() % 8, column + LaneId() / 8 * kVectorWidth<typename Tile::Element>));
}

// The whole 16 x 16 is transposed: the tile's rows are the fragment's columns.
template <typename Tile>
__device__ Fragment LoadTransposedFragment(const Tile& tile, int row, int column) {
  const Fragment f = LoadFragment<true>(tile, row, column);
  return {{f[0], f[2], f[1], f[3]}};
}

// The way back, from sm_90 on.
template <typename Tile>
__device__ void StoreTransposedFragment(Tile& tile, int row, int column, const Fragment& f) {
  const uint32_t address = SharedAddress(tile.At(row + LaneId() % 16, column + LaneId() / 16 * 8));
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
      "r"(f[0]), "r"(f[2]), "r"(f[1]), "r"(f[3])
      : "memory");
}

namespace details {

// Four values, which are 16 x 8, gain a . b.
template <typename T>
__device__ void Mma16x8(float* sums, const Fragment& a, uint32_t b0, uint32_t b1) {
  RequireSixteenBitFloat<T>();
#define PHI_MMA(type)                                                        \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, float16>) {  // NOLINT(bugprone-branch-clone): the asm differs
    PHI_MMA("f16");
  } else {
    PHI_MMA("bf16");
  }
#undef PHI_MMA
}

// The same for e4m3, which is 32 deep. Before sm_89 it takes two steps in float16.
__device__ inline void Mma16x8InE4m3(float* sums, const Fragment& a, uint32_t b0, uint32_t b1) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  asm("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
  for (int step = 0; step < 2; ++step) {
    const auto upper = WidenE4m3<float16>(a[2 * step]), lower = WidenE4m3<float16>(a[2 * step + 1]);
    const auto b = WidenE4m3<float16>(step == 0 ? b0 : b1);
    Mma16x8<float16>(sums, {{upper[0], lower[0], upper[1], lower[1]}}, b[0], b[1]);
  }
#endif
}

}  // namespace details

// sums += a . b[16 * part : 16 * part + 16, :]
template <int kColumns, typename Tile>
__device__ void WarpMultiplyAdd(Accumulator<kColumns>& sums, const Fragment& a, const Tile& b,
                                int part) {
#pragma unroll
  for (int column = 0; column < kColumns; column += 16) {
    const Fragment f = LoadFragment<true>(b, 16 * part, column);
    details::Mma16x8<typename Tile::Element>(&sums[column / 2], a, f[0], f[1]);
    details::Mma16x8<typename Tile::Element>(&sums[column / 2 + 4], a, f[2], f[3]);
  }
}

// sums += a . transpose(b[:, 16 * part : 16 * part + 16])
template <int kColumns, typename Tile>
__device__ void WarpMultiplyTransposedAdd(Accumulator<kColumns>& sums, const Fragment& a,
                                          const Tile& b, int part) {
#pragma unroll
  for (int column = 0; column < kColumns; column += 16) {
    const Fragment f = LoadFragment(b, column, 16 * part);
    details::Mma16x8<typename Tile::Element>(&sums[column / 2], a, f[0], f[2]);
    details::Mma16x8<typename Tile::Element>(&sums[column / 2 + 4], a, f[1], f[3]);
  }
}

// In each quad, word j of lane i becomes word i of lane j.
__device__ inline void TransposeInQuads(AlignedVector<uint32_t, 4>& words) {
#pragma unroll
  for (int bit = 1; bit < 4; bit *= 2) {
    const bool is_upper = (LaneId() & bit) != 0;
#pragma unroll
    for (int low = 0; low < 4; ++low) {
      if ((low & bit) != 0) continue;
      const uint32_t got =
          __shfl_xor_sync(kAllLanes, is_upper ? words[low] : words[low + bit], bit);
      words[low] = is_upper ? got : words[low];
      words[low + bit] = is_upper ? words[low + bit] : got;
    }
  }
}

}  // namespace phi::kps
