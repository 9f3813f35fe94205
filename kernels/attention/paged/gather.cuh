// A warp gathers rows that lie anywhere into a tile, with cp.async. A lane later touches only the
// pieces that it copied, so it needs no barrier to widen or inspect them.
#pragma once

#include <limits>

#include "kernels/attention/common/finite_check.cuh"
#include "kernels/attention/paged/call.h"
#include "phi/primitives/shared_tile.cuh"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

namespace phi::attention::paged {

// kRows rows of a Tile, from elements of type From. A piece is 16 bytes of those.
template <typename From, typename Tile, int kRows>
class Gather {
 public:
  __device__ explicit Gather(int first_row) : first_row_(first_row) {}

  // Lane r passes where row r is, or null for zeros.
  __device__ void Begin(Tile& tile, const void* own_row, int head_size, bool has_vectors) const {
    const Row own{static_cast<const From*>(own_row)};
    if (has_vectors) {
      ForEachPiece<4>([&](int row, int column) {
        const From* from = kps::WarpBroadcast(own, row).data;
        kps::BeginVectorCopy(VectorAt(tile, row, column, 0), from + column,
                             from != nullptr && column < head_size);
      });
      return;
    }
    ForEachPiece<1>([&](int row, int column) {
      const From* from = kps::WarpBroadcast(own, row).data;
      *static_cast<kps::PackedVector<From, kWidth>*>(VectorAt(tile, row, column, 0)) =
          kps::PackedVector<From, kWidth>::Of([&](int i) {
            return from != nullptr && column + i < head_size ? from[column + i] : From{};
          });
    });
  }

  // After FinishTileCopies. A piece of e4m3 has landed in one of the vectors that it now fills.
  __device__ void Widen(Tile& tile) const {
    if constexpr (kVectors > 1) {
      using Part = kps::Packed<From, kVectorWidth>;
      ForEachPiece<4>([&](int row, int column) {
        const auto parts =
            *static_cast<AlignedVector<Part, kVectors>*>(VectorAt(tile, row, column, 0));
#pragma unroll
        for (int i = 0; i < kVectors; ++i) {
          Part part;
#pragma unroll
          for (int word = 0; word < sizeof(Part) / 4; ++word)
            part[word] = IsSwapped(column) ? parts[i ^ 1][word] : parts[i][word];
          *static_cast<Words*>(VectorAt(tile, row, column, i)) = detail::BitCast<Words>(
              kps::ConvertVector<T>(detail::BitCast<AlignedVector<From, kVectorWidth>>(part)));
        }
      });
    }
  }

  // A row that hides a key gives it weight 0, but 0 times inf or NaN is NaN. So such a value
  // becomes 0, and its key becomes NaN, which reaches only the rows that see it.
  __device__ void MoveNonFiniteToKeys(Tile& values, Tile& keys) const {
    ForEachPiece<4>([&](int row, int column) {
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
        Words& words = *static_cast<Words*>(VectorAt(values, row, column, i));
        FiniteCheck<T> check;
        check.Add(detail::BitCast<AlignedVector<T, kVectorWidth>>(words));
        if (!PHI_UNLIKELY(!check.AreAllFinite())) continue;
        words = {};
        *static_cast<uint32_t*>(VectorAt(keys, row, column, i)) = ~0U;  // NaN in any format
      }
    });
  }

 private:
  using T = typename Tile::Element;
  struct Row {
    const From* data;
  };
  using Words = AlignedVector<uint32_t, 4>;
  static constexpr int kWidth = kps::kVectorWidth<From>;
  static constexpr int kVectorWidth = kps::kVectorWidth<T>;
  static constexpr int kVectors = kWidth / kVectorWidth;  // of the tile, for one piece
  static constexpr unsigned kRowPieces = Tile::kColumns / kWidth;
  static_assert(kRows <= kps::kWarpSize && kRows * kRowPieces % kps::kWarpSize == 0);

  template <int kUnroll, typename Function>
  __device__ static void ForEachPiece(Function function) {
#pragma unroll kUnroll
    for (unsigned first = 0; first < kRows * kRowPieces; first += kps::kWarpSize) {
      const unsigned piece = first + kps::LaneId();
      function(static_cast<int>(piece / kRowPieces), static_cast<int>(piece % kRowPieces * kWidth));
    }
  }

  // Every other panel takes its vectors in the other order, or two would meet in each bank.
  __device__ static bool IsSwapped(unsigned column) {
    return kVectors > 1 && column / Tile::kPanelColumns % 2 == 1;
  }
  __device__ void* VectorAt(Tile& tile, int row, int column, int i) const {
    return tile.At(first_row_ + row, column + (IsSwapped(column) ? i ^ 1 : i) * kVectorWidth);
  }

  int first_row_;
};

// Begins to copy a warp's 16 rows of a job's queries.
template <typename T, typename Tile>
__device__ void BeginQueries(const Call<T>& p, const Job& job, int first_row, Tile& tile) {
  const int row = first_row + kps::LaneId() % 16;
  const auto at = p.TokenAndHead(job, row);
  Gather<T, Tile, 16>(first_row).Begin(tile, row < job.rows ? p.q.At(at[0], at[1]) : nullptr,
                                       p.head_size, p.has_query_vectors);
}

// A warp's kRows rows of a tile of keys, and of the values that go with them. Slots and table
// entries that none of the job's rows sees are never read.
template <typename T, typename Tile, int kRows>
class CacheRows {
 public:
  // It only starts to read the table, so it may be made well before it is needed.
  __device__ CacheRows(const Call<T>& p, const Job& job, int first_key, int first_row)
      : key_(first_key + first_row + kps::LaneId() % kRows),
        page_(job.seen_by_any.Holds(key_) ? *p.TableEntry(job.number, key_) : 0) {}

  __device__ void Begin(const Call<T>& p, const Job& job,
                        const funcs::PagedCache<const char>& cache, int first_row,
                        Tile& tile) const {
    const bool exists = job.seen_by_any.Holds(key_) && p.CheckPage(page_);
    const char* row = exists ? cache.At(page_, p.PlaceInPage(key_), job.key_head) : nullptr;
    WithGather(p, first_row,
               [&](auto gather) { gather.Begin(tile, row, p.head_size, p.has_cache_vectors); });
  }

  // After FinishTileCopies.
  __device__ static void Finish(const Call<T>& p, const Job& job, int first_key, int first_row,
                                Tile& keys, Tile& values) {
    const bool some_hide =
        job.sequence.queries > 1 && !job.seen_by_all.Holds(first_key, Tile::kRows);
    WithGather(p, first_row, [&](auto gather) {
#pragma unroll 1
      for (int i = 0; i < 2; ++i) gather.Widen(i == 0 ? keys : values);
      if (some_hide) gather.MoveNonFiniteToKeys(values, keys);
    });
  }

 private:
  template <typename Function>
  __device__ static void WithGather(const Call<T>& p, int first_row, Function function) {
    if (p.is_e4m3) return function(Gather<float8_e4m3fn, Tile, kRows>(first_row));
    function(Gather<T, Tile, kRows>(first_row));
  }

  int key_;
  int page_;
};

}  // namespace phi::attention::paged
