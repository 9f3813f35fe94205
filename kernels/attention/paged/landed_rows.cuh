// What one warp does to rows of keys and values that have landed in shared memory, before the
// products may read them. `first_row` is a multiple of 8.
#pragma once

#include "kernels/attention/paged/scratch.h"
#include "phi/primitives/shared_tile.cuh"
#include "phi/primitives/vector_convert.h"

namespace phi::attention::paged {

template <typename Tile, int kRows>
class LandedRows {
 public:
  // The tiles start at `first_key`.
  __device__ LandedRows(const Job& job, int first_key, int first_row)
      : job_(job), first_key_(first_key), first_row_(first_row) {}

  // A row of e4m3 has landed in the first vectors of the row that it now fills.
  __device__ void Widen(Tile& tile) const {
    constexpr int kRowPieces = Tile::kColumns / kps::kVectorBytes;
    constexpr int kWarpRows = kps::kWarpSize / kRowPieces;
    constexpr int kPieces = kRows / kWarpRows < 4 ? kRows / kWarpRows : 4;  // in a lane's registers
    const unsigned lane = kps::LaneId(), column = lane % kRowPieces * kps::kVectorBytes;
    // In every other panel neighbouring rows swap lanes, or two stores would meet in each bank.
    const unsigned row = lane / kRowPieces ^ column / Tile::kPanelColumns % 2;
#pragma unroll 1
    for (int first = first_row_; first < first_row_ + kRows; first += kPieces * kWarpRows) {
      // The swizzle repeats after 8 rows, so a lane needs few offsets of its own.
      const auto at = [&](int piece, unsigned some_column) {
        const int rows = piece * kWarpRows;
        return (first + rows / 8 * 8) * Tile::kPanelWidthBytes +
               Tile::Offset(row + rows % 8, some_column);
      };
      Words pieces[kPieces];
#pragma unroll
      for (int i = 0; i < kPieces; ++i) pieces[i] = VectorAt(tile, at(i, column / sizeof(T)));
      __syncwarp();
#pragma unroll
      for (int i = 0; i < kPieces; ++i) {
        AlignedVector<kps::Packed<T, 4>, 4> wide;
#pragma unroll
        for (int word = 0; word < 4; ++word) wide[word] = kps::WidenE4m3<T>(pieces[i][word]);
        const auto vectors = detail::BitCast<AlignedVector<Words, sizeof(T)>>(wide);
#pragma unroll
        for (int j = 0; j < sizeof(T); ++j) VectorAt(tile, at(i, column + j * kWidth)) = vectors[j];
      }
    }
    __syncwarp();
  }

  // A key that no query sees may hold anything. Its scores are masked, but its value is not.
  __device__ void ClearUnseen(Tile& values) const {
    ForEachVector({0, kMostKeys}, job_.seen_by_any,
                  [&](uint32_t offset) { VectorAt(values, offset) = {}; });
  }

  // Row lane + 32 i, for each bit i of the lane's `rows`.
  __device__ void ClearOwnRows(Tile& tile, uint32_t rows) const {
#pragma unroll 1
    for (int row = first_row_ + kps::LaneId(); rows != 0; rows /= 2, row += kps::kWarpSize) {
      if (rows % 2 == 0) continue;
#pragma unroll 8
      for (int column = 0; column < Tile::kColumns; column += kWidth)
        VectorAt(tile, Tile::Offset(row, column)) = {};
    }
    __syncwarp();
  }

  // A query that hides a key gives it weight 0, but 0 times inf or NaN is NaN. So such a value
  // becomes 0, and its key becomes NaN, which reaches only the queries that see it.
  __device__ void MoveNonFiniteToKeys(Tile& values, Tile& keys) const {
    uint32_t any = 0;
    ForEachVector(job_.seen_by_any, job_.seen_by_all,
                  [&](uint32_t offset) { any |= NonFiniteIn(VectorAt(values, offset)); });
    if (!PHI_UNLIKELY(any != 0)) return;
    ForEachVector(job_.seen_by_any, job_.seen_by_all, [&](uint32_t offset) {
      if (NonFiniteIn(VectorAt(values, offset)) == 0) return;
      VectorAt(values, offset) = {};
      VectorAt(keys, offset)[0] = ~0U;  // NaN in any format
    });
  }

 private:
  using T = typename Tile::Element;
  using Words = AlignedVector<uint32_t, 4>;
  static constexpr int kWidth = kps::kVectorWidth<T>;

  __device__ static Words& VectorAt(Tile& tile, uint32_t offset) {
    return *reinterpret_cast<Words*>(tile.bytes + offset);
  }

  // 0 if all are finite. Adding 1 to a full exponent carries into the sign's place. It takes
  // integers, since 16-bit multiplies would queue behind the consumers' products.
  __device__ static uint32_t NonFiniteIn(Words words) {
    constexpr uint32_t kEach = sizeof(T) == 2 ? 0x10001 : 0x10000;
    constexpr uint32_t kOne = std::is_same_v<T, float16> ? 0x400 : 0x80, kSign = 0x8000;
    uint32_t sums = 0;
#pragma unroll
    for (const uint32_t word : words.val) sums |= (word & (kSign - kOne) * kEach) + kOne * kEach;
    return sums & kSign * kEach;
  }

  // Of the keys that are in `outer` and not in `inner`. The swizzle keeps a vector in its row.
  template <typename Function>
  __device__ void ForEachVector(KeyRange outer, KeyRange inner, Function function) const {
    const auto row_of = [&](int key, int least, int most) {
      return max(least, min(key - first_key_, most));
    };
    const int first = row_of(outer.begin, first_row_, first_row_ + kRows);
    const int end = row_of(outer.end, first, first_row_ + kRows);
    const int gap = row_of(inner.begin, first, end), gap_end = row_of(inner.end, gap, end);
    const int skipped = (gap_end - gap) * Tile::kPanelWidthBytes;
#pragma unroll 1
    for (int byte = first * Tile::kPanelWidthBytes + kps::LaneId() * kps::kVectorBytes;
         byte + skipped < end * Tile::kPanelWidthBytes;
         byte += kps::kWarpSize * kps::kVectorBytes) {
      const int offset = byte < gap * Tile::kPanelWidthBytes ? byte : byte + skipped;
#pragma unroll
      for (int panel = 0; panel < sizeof(Tile); panel += Tile::kPanelBytes)
        function(panel + offset);
    }
  }

  const Job& job_;
  int first_key_;
  int first_row_;
};

}  // namespace phi::attention::paged
