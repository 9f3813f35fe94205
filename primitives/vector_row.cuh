// Alignment and ragged ends, solved once: a row at any address is read in 16-byte vectors.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/primitives/bit_mask.h"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_split.h"
#include "phi/primitives/warp.cuh"

namespace phi::kps {

// Vector 0 starts at the 16-byte boundary at or before the row. Elements outside the row read as
// `padding`, and their memory is never touched. Those that the mask hides read as `padding` too.
// The row has from 1 to 2^30 elements.
template <typename T, typename Mask = NoMask>
class VectorRow {
 public:
  static constexpr bool kIsMasked = Mask::kHides;
  static constexpr int kWidth = kVectorWidth<T>;
  using Vector = AlignedVector<T, kWidth>;
  using Words = PackedVector<T, kWidth>;

  // The most vectors that any row covers, among rows of `size` elements that lie `stride` apart.
  static int MostVectors(const T* data, int64_t stride, int size) {
    const bool are_aligned = IsAligned(data) && stride % kWidth == 0;
    return (size + (are_aligned ? 0 : kWidth - 1) + kWidth - 1) / kWidth;
  }

  __device__ VectorRow(const T* data, int size, T padding, Mask mask = {})
      : data_(data), size_(size), padding_(padding), mask_(mask) {}

  __device__ VectorRow<T> Unmasked() const { return {data_, size_, padding_}; }

  __device__ T operator[](int index) const { return mask_.Has(index) ? data_[index] : padding_; }
  __device__ int size() const { return size_; }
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
    Vector values = Padding();
    if (IsWhole(first)) {
      values = ReadData<kWidth>(data_ + first).Unpack();
    } else {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        if (Contains(first + i)) values[i] = data_[first + i];
      }
    }
    if constexpr (kIsMasked) {
      const uint32_t bits = mask_.Window(first, size_);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) values[i] = (bits >> i & 1) != 0 ? values[i] : padding_;
    }
    return values;
  }

  // Asks L2 for the 1024 elements from this vector on, as far as they are in the row.
  __device__ void WarpPrefetch(int first_vector) const {
    const int index = FirstIndex(first_vector) + LaneId() * kWarpSize;
    if (!Contains(index)) return;
    PrefetchLineToL2(data_ + index);
    if constexpr (kIsMasked) PrefetchLineToL2(mask_.words + (index >> 5));
  }

  // A warp shares a tile, the kDepth * 32 vectors from `first_vector`, and calls visit(value, the
  // FirstIndex of its vector, the value without the mask) once for each of its elements. It also
  // visits padding, so that has to be a value with no effect. A lane's loads are all in flight
  // before its first call.
  template <int kDepth, Reuse kReuse = Reuse::kLikely, typename Visit>
  __device__ void WarpForEach(int first_vector, Visit visit) const {
    const Tile<kDepth> tile = LoadTile<kDepth, kReuse>(first_vector);
    ForEachWhole(tile,
                 [&](T value, int first, int /*i*/, T unmasked) { visit(value, first, unmasked); });
    visit(tile.loose, ((tile.loose_index + skew()) & -kWidth) - skew(), tile.loose_unmasked);
  }

  // The same, but it calls visit(value, row index), and skips what lies outside the row.
  template <int kDepth, typename Visit>
  __device__ void WarpForEachIndexed(int first_vector, Visit visit) const {
    const Tile<kDepth> tile = LoadTile<kDepth>(first_vector);
    ForEachWhole(tile, [&](T value, int first, int i, T /*unmasked*/) {
      if (IsWhole(first)) visit(value, first + i);
    });
    if (tile.loose_index >= 0) visit(tile.loose, tile.loose_index);
  }

  // Some of a lane's elements in a tile.
  struct Picks {
    uint32_t places;
    int first;
    int loose_index;  // or -1

    __device__ int count() const { return __popc(places) + (loose_index >= 0 ? 1 : 0); }
  };

  // Those for which wanted(value) holds, as it must not for the padding.
  template <int kDepth, typename Wanted>
  __device__ Picks WarpPick(int first_vector, Wanted wanted) const {
    const Tile<kDepth> tile = LoadTile<kDepth>(first_vector);
    uint32_t places = 0;
    uint32_t bit = 1;
    ForEachWhole(tile, [&](T /*value*/, int /*first*/, int /*i*/, T unmasked) {
      places |= wanted(unmasked) ? bit : 0;
      bit *= 2;
    });
    return {places & tile.shown, tile.first, wanted(tile.loose) ? tile.loose_index : -1};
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
    Words words[kDepth];
    int first;
    T loose;
    T loose_unmasked;
    int loose_index;  // -1 if this lane has none
    uint32_t shown;   // the mask's bit for each element of `words`
  };

  // Calls visit(value, its vector's first index, its place in the vector, value without the mask).
  template <int kDepth, typename Visit>
  __device__ void ForEachWhole(const Tile<kDepth>& tile, Visit visit) const {
#pragma unroll
    for (int v = 0; v < kDepth; ++v) {
      const Vector values = tile.words[v].Unpack();
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        const bool is_shown = (tile.shown >> (v * kWidth + i) & 1) != 0;
        visit(is_shown ? values[i] : padding_, tile.first + v * kWarpElements, i, values[i]);
      }
    }
  }

  template <int kDepth, Reuse kReuse = Reuse::kLikely>
  __device__ Tile<kDepth> LoadTile(int first_vector) const {
    static_assert(kDepth * kWidth <= 32, "A word has a bit for each of a lane's elements");
    const int begin = FirstIndex(first_vector);
    const int end = begin + kDepth * kWarpElements;
    Tile<kDepth> tile{{}, begin + LaneId() * kWidth, padding_, padding_, -1, UINT32_MAX};
    // The warp loads the tile's mask a word to a lane. A word covers a vector of each lane in a
    // group, and the group's lane v takes that of vector v.
    constexpr int kGroup = 32 / kWidth;
    uint32_t window = 0;
    if constexpr (kIsMasked)
      window = mask_.Window(begin + 32 * (LaneId() % kGroup * kWidth + LaneId() / kGroup), size_);

    if (begin >= 0 && end <= size_) {
#pragma unroll
      for (int v = 0; v < kDepth; ++v)
        tile.words[v] =
            ReadData<kWidth, Align::kVector, kReuse>(data_ + tile.first + v * kWarpElements);
    } else {
#pragma unroll
      for (int v = 0; v < kDepth; ++v) {
        const int first = tile.first + v * kWarpElements;
        tile.words[v] =
            IsWhole(first) ? ReadData<kWidth>(data_ + first) : detail::BitCast<Words>(Padding());
      }
      // Hiding the size from the compiler keeps this arithmetic here. Hoisted out of the caller's
      // loop, it would hold registers through every tile.
      int size = size_;
      asm volatile("" : "+r"(size));
      const auto split = VectorSplit<kWidth>::AtBoundaries(data_, size);
      const int index = split.LooseIndex(LaneId());
      if (split.HasLoose(LaneId()) && index >= begin && index < end) {
        tile.loose_unmasked = data_[index];
        tile.loose = mask_.Has(index) ? tile.loose_unmasked : padding_;
        tile.loose_index = index;
      }
    }

    if constexpr (kIsMasked) {
      tile.shown = 0;
#pragma unroll
      for (int v = 0; v < kDepth; ++v) {
        const uint32_t bits =
            __shfl_sync(kAllLanes, window, v, kGroup) >> LaneId() % kGroup * kWidth;
        tile.shown |= (bits & ((1U << kWidth) - 1)) << v * kWidth;
      }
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
  Mask mask_;
};

}  // namespace phi::kps
