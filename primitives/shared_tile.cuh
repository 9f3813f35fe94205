// Internal names: BeginPartialCopy, BeginVectorCopy, CommitTileCopies, FinishCommittedCopies.
#pragma once

#include <cstdint>

#include "phi/primitives/aligned_vector.h"
#include "phi/primitives/mbarrier.cuh"

namespace phi::kps {

// A matrix in shared memory, laid out as bulk copies write it and wgmma reads it: in panels up to
// 128 bytes wide, with each row's vectors shuffled so that a column of them meets every bank.
template <typename T, int kItsRows, int kItsColumns>
struct alignas(1024) SharedTile {
  using Element = T;
  static constexpr int kRows = kItsRows;
  static constexpr int kColumns = kItsColumns;
  static constexpr int kPanelWidthBytes = kColumns * sizeof(T) < 128 ? kColumns * sizeof(T) : 128;
  static constexpr int kPanelColumns = kPanelWidthBytes / sizeof(T);
  static constexpr int kPanelBytes = kRows * kPanelWidthBytes;
  static_assert(kPanelWidthBytes >= 64 && kColumns % kPanelColumns == 0 && kRows % 8 == 0);

  // Only the rest of the element's 16-byte vector follows it.
  __device__ T* At(int row, int column) {
    return reinterpret_cast<T*>(bytes + Offset(row, column));
  }
  __device__ const T* At(int row, int column) const {
    return reinterpret_cast<const T*>(bytes + Offset(row, column));
  }

  __device__ static uint32_t Offset(uint32_t row, uint32_t column) {
    const uint32_t shuffle = (kPanelWidthBytes == 128 ? row % 8 : row / 2 % 4) * kVectorBytes;
    return column / kPanelColumns * kPanelBytes + row * kPanelWidthBytes +
           (column % kPanelColumns * uint32_t{sizeof(T)} ^ shuffle);
  }

  unsigned char bytes[kRows * kColumns * sizeof(T)];
};

// Part of a matrix in global memory, whose rows are contiguous.
template <typename T>
struct TileSource {
  __device__ bool IsInPiecesOf(int bytes) const {
    return (reinterpret_cast<uintptr_t>(data) | (row_stride | columns) * sizeof(T)) % bytes == 0;
  }

  const T* data;
  int64_t row_stride;
  int rows;  // at least 1
  int columns;
};

// Begins to copy 16 aligned bytes or, unless they exist, to write zeros. `global` is then not read.
__device__ inline void BeginVectorCopy(void* shared, const void* global, bool exists) {
  asm volatile(
      "{ .reg .pred p; setp.eq.s32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }" ::"r"(
          SharedAddress(shared)),
      "l"(__cvta_generic_to_global(global)), "r"(static_cast<int>(exists))
      : "memory");
}

// The same for the first `bytes` of the 16. The rest become zeros.
__device__ inline void BeginPartialCopy(uint32_t shared_address, const void* global, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address),
               "l"(__cvta_generic_to_global(global)), "r"(bytes)
               : "memory");
}

namespace details {

template <int kBytes, typename Tile, typename T>
__device__ void CopyPieces(Tile& tile, const TileSource<T>& source, int thread, int threads) {
  constexpr int kPiece = kBytes / sizeof(T);
  constexpr unsigned kPerRow = Tile::kColumns / kPiece;
#pragma unroll 4
  for (unsigned i = thread; i < Tile::kRows * kPerRow; i += threads) {
    const int row = static_cast<int>(i / kPerRow), column = static_cast<int>(i % kPerRow * kPiece);
    const bool exists = row < source.rows && column < source.columns;
    const T* from = source.data + (exists ? row * source.row_stride + column : 0);
    T* to = tile.At(row, column);
    if constexpr (kBytes == 16) {
      BeginVectorCopy(to, from, exists);
    } else if constexpr (kBytes == 4) {
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(SharedAddress(to)),
                   "l"(__cvta_generic_to_global(from)), "r"(exists ? 4 : 0));
    } else {
      *to = exists ? *from : T{};
    }
  }
}

}  // namespace details

// `threads` threads begin to fill the tile, with zeros where the source ends. Any alignment will
// do.
template <typename Tile, typename T>
__device__ void BeginTileCopy(Tile& tile, const TileSource<T>& source, int thread, int threads) {
  if (source.IsInPiecesOf(16)) {
    details::CopyPieces<16>(tile, source, thread, threads);
  } else if (sizeof(T) == 4 || source.IsInPiecesOf(4)) {
    details::CopyPieces<4>(tile, source, thread, threads);
  } else {
    details::CopyPieces<sizeof(T)>(tile, source, thread, threads);
  }
}

// Waits for this thread's share of them. Others may read it after a barrier.
__device__ inline void FinishTileCopies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// For a deeper pipeline. The first makes a group of the copies since its last call, even if there
// are none. The second waits for all but the kLater latest groups.
__device__ inline void CommitTileCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kLater>
__device__ void FinishCommittedCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kLater) : "memory");
}

}  // namespace phi::kps
