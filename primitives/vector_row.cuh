// Alignment and ragged ends, solved once: a row at any address is read in 16-byte vectors.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_split.h"
#include "phi/primitives/warp.cuh"

namespace phi::kps {

// Vector 0 starts at the 16-byte boundary at or before the row. Elements outside the row read as
// `padding`, and their memory is never touched. The row has from 1 to 2^30 elements.
template <typename T>
class VectorRow {
 public:
  static constexpr int kWidth = kVectorWidth<T>;
  using Vector = AlignedVector<T, kWidth>;
  using Words = PackedVector<T, kWidth>;

  // The most vectors that any row covers, among rows of `size` elements that lie `stride` apart.
  static int MostVectors(const T* data, int64_t stride, int size) {
    const bool are_aligned = IsAligned(data) && stride % kWidth == 0;
    return (size + (are_aligned ? 0 : kWidth - 1) + kWidth - 1) / kWidth;
  }

  __device__ VectorRow(const T* data, int size, T padding)
      : data_(data), size_(size), padding_(padding) {}

  __device__ T operator[](int index) const { return data_[index]; }
  __device__ int vector_count() const { return VectorOf(size_ - 1) + 1; }
  // The row index of a vector's first element; negative for vector 0 of an unaligned row.
  __device__ int FirstIndex(int vector) const { return vector * kWidth - skew(); }
  __device__ int VectorOf(int index) const {
    return static_cast<uint32_t>(index + skew()) / kWidth;
  }
  __device__ bool Contains(int index) const {
    return static_cast<uint32_t>(index) < static_cast<uint32_t>(size_);
  }

  __device__ Vector Load(int vector) const {
    const int first = FirstIndex(vector);
    if (IsWhole(first)) return ReadData<kWidth>(data_ + first).Unpack();
    Vector values = Padding();
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      if (Contains(first + i)) values[i] = data_[first + i];
    }
    return values;
  }

  // Asks L2 for the 1024 elements from this vector on, as far as they are in the row.
  __device__ void WarpPrefetch(int first_vector) const {
    const int index = FirstIndex(first_vector) + LaneId() * kWarpSize;
    if (Contains(index)) PrefetchLineToL2(data_ + index);
  }

  // A warp shares a tile, the kDepth * 32 vectors from `first_vector`, and calls visit(value, the
  // FirstIndex of its vector) once for each of its elements. It also visits padding, so that has to
  // be a value with no effect. A lane's loads are all in flight before its first call.
  template <int kDepth, Reuse kReuse = Reuse::kLikely, typename Visit>
  __device__ void WarpForEach(int first_vector, Visit visit) const {
    const Tile<kDepth> tile = LoadTile<kDepth, kReuse>(first_vector);
    tile.ForEachVector([&](const Vector& values, int first) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) visit(values[i], first);
    });
    visit(tile.loose, ((tile.loose_index + skew()) & -kWidth) - skew());
  }

  // The same, but it calls visit(value, row index), and skips the padding.
  template <int kDepth, typename Visit>
  __device__ void WarpForEachIndexed(int first_vector, Visit visit) const {
    const Tile<kDepth> tile = LoadTile<kDepth>(first_vector);
    tile.ForEachVector([&](const Vector& values, int first) {
      if (!IsWhole(first)) return;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) visit(values[i], first + i);
    });
    if (tile.loose_index >= 0) visit(tile.loose, tile.loose_index);
  }

  // Some of a lane's elements in a tile.
  struct Picks {
    uint32_t places;
    int first;
    int loose_index;  // or -1

    __device__ int count() const { return __popc(places); }
  };

  // Those for which wanted(value) holds, as it must not for the padding.
  template <int kDepth, typename Wanted>
  __device__ Picks WarpPick(int first_vector, Wanted wanted) const {
    static_assert(kDepth * kWidth <= 32);
    const Tile<kDepth> tile = LoadTile<kDepth>(first_vector);
    uint32_t places = 0;
    uint32_t bit = 1;
    tile.ForEachVector([&](const Vector& values, int /*first*/) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i, bit *= 2) places |= wanted(values[i]) ? bit : 0;
    });
    return {places, tile.first, wanted(tile.loose) ? tile.loose_index : -1};
  }

  // Calls visit(value, row index). It reads each again, so it is for when there are few.
  template <typename Visit>
  __device__ void ForEach(Picks picks, Visit visit) const {
    while (picks.places != 0 || picks.loose_index >= 0) {
      const uint32_t place = __ffs(picks.places) - 1;
      int index = picks.first + place / kWidth * kWarpElements + place % kWidth;
      if (picks.places == 0) {
        index = picks.loose_index;
        picks.loose_index = -1;
      }
      picks.places &= picks.places - 1;
      visit(data_[index], index);
    }
    __syncwarp();
  }

 private:
  static constexpr int kWarpElements = kWarpSize * kWidth;

  // One lane's share of a tile. Only whole vectors are loaded as vectors. The few loose elements at
  // the row's ends go one to a lane, which keeps the code short and free of divergence.
  template <int kDepth>
  struct Tile {
    template <typename Visit>
    __device__ void ForEachVector(Visit visit) const {
#pragma unroll
      for (int v = 0; v < kDepth; ++v) {
        visit(words[v].Unpack(), first + v * kWarpElements);
      }
    }

    Words words[kDepth];
    int first;
    T loose;
    int loose_index;  // -1 if this lane has none
  };

  template <int kDepth, Reuse kReuse = Reuse::kLikely>
  __device__ Tile<kDepth> LoadTile(int first_vector) const {
    const int begin = FirstIndex(first_vector);
    const int end = begin + kDepth * kWarpElements;
    Tile<kDepth> tile{{}, begin + LaneId() * kWidth, padding_, -1};
    if (begin >= 0 && end <= size_) {
#pragma unroll
      for (int v = 0; v < kDepth; ++v)
        tile.words[v] =
            ReadData<kWidth, Align::kVector, kReuse>(data_ + tile.first + v * kWarpElements);
      return tile;
    }
#pragma unroll
    for (int v = 0; v < kDepth; ++v) {
      const int first = tile.first + v * kWarpElements;
      tile.words[v] =
          IsWhole(first) ? ReadData<kWidth>(data_ + first) : detail::BitCast<Words>(Padding());
    }
    const auto split = VectorSplit<kWidth>::AtBoundaries(data_, size_);
    const int index = split.LooseIndex(LaneId());
    if (split.HasLoose(LaneId()) && index >= begin && index < end) {
      tile.loose = data_[index];
      tile.loose_index = index;
    }
    return tile;
  }

  // How many elements vector 0 has before the row.
  __device__ int skew() const {
    return static_cast<int>(reinterpret_cast<uintptr_t>(data_) % kVectorBytes / sizeof(T));
  }

  __device__ bool IsWhole(int first) const { return first >= 0 && first <= size_ - kWidth; }

  __device__ Vector Padding() const {
    Vector values;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) values[i] = padding_;
    return values;
  }

  const T* data_;
  int size_;
  T padding_;
};

}  // namespace phi::kps
