// A warp gathers rows that lie anywhere into a tile, with cp.async.
#pragma once

#include "kernels/attention/paged/call.h"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/shared_tile.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::attention::paged {

// Begins to copy kRows rows of type From. Lane r passes where row r is, or null for zeros. A row of
// e4m3 fills only the start of the tile's.
template <typename From, int kRows, typename Tile>
__device__ void BeginRows(Tile& tile, int first_row, const void* own_row, int head_size,
                          bool has_vectors) {
  constexpr int kWidth = kps::kVectorWidth<From>;
  constexpr unsigned kRowPieces = Tile::kColumns / kWidth;
  static_assert(kRows <= kps::kWarpSize && kRows * kRowPieces % kps::kWarpSize == 0);
  struct Row {
    const From* data;
  } const own{static_cast<const From*>(own_row)};
  const unsigned piece = kps::LaneId() % kRowPieces;
  const auto for_piece = [&](unsigned first, auto copy) {
    const unsigned row = (first + kps::LaneId()) / kRowPieces, place = piece + first % kRowPieces;
    const From* from = kps::WarpBroadcast(own, row).data;
    const int column = static_cast<int>(place * kWidth);
    copy(tile.At(first_row + row, place * kps::kVectorWidth<typename Tile::Element>), from + column,
         from == nullptr ? 0 : head_size - column);
  };
  if (has_vectors) {
#pragma unroll 4
    for (unsigned first = 0; first < kRows * kRowPieces; first += kps::kWarpSize) {
      for_piece(first, [](void* to, const From* from, int count) {
        kps::BeginVectorCopy(to, from, count > 0);
      });
    }
    return;
  }
#pragma unroll 1
  for (unsigned first = 0; first < kRows * kRowPieces; first += kps::kWarpSize) {
    for_piece(first, [](void* to, const From* from, int count) {
      using Vector = kps::PackedVector<From, kWidth>;
      *static_cast<Vector*>(to) = Vector::Of([&](int i) { return i < count ? from[i] : From{}; });
    });
  }
}

// Begins to copy a warp's 16 rows of a job's queries, to those of the tile from `place` on.
template <typename T, typename Tile>
__device__ void BeginQueries(const Call<T>& p, const Job& job, int first_row, Tile& tile,
                             int place) {
  const int row = first_row + kps::LaneId() % 16;
  const auto at = p.TokenAndHead(job, row);
  BeginRows<T, 16>(tile, place, row < job.rows ? p.QueryAt(job, at) : nullptr, p.head_size,
                   p.has_query_vectors);
}

// Where a lane's key and value are. Slots and table entries that none of the job's rows sees are
// never read.
template <typename T>
class CacheSlot {
 public:
  // It only starts to read the table, so it may be made well before it is needed.
  template <typename Read>
  __device__ CacheSlot(const Call<T>& p, const Job& job, int key, Read read)
      : key_(key), page_(job.seen_by_any.Holds(key) ? p.PageOf(job, key, read) : -1) {}
  __device__ CacheSlot(const Call<T>& p, const Job& job, int key)
      : CacheSlot(p, job, key, [](const int32_t* entry) { return *entry; }) {}

  // The warp's first kRows lanes give the rows from `first_row` on.
  template <int kRows, typename Tile>
  __device__ void Begin(const Call<T>& p, const Job& job,
                        const funcs::PagedCache<const char>& cache, int first_row,
                        Tile& tile) const {
    const bool exists = job.seen_by_any.Holds(key_) && p.CheckPage(page_);
    const char* row = exists ? cache.At(page_, p.PlaceOf(job, key_), job.key_head) : nullptr;
    if (p.is_e4m3) {
      BeginRows<float8_e4m3fn, kRows>(tile, first_row, row, p.head_size, p.has_cache_vectors);
    } else {
      BeginRows<T, kRows>(tile, first_row, row, p.head_size, p.has_cache_vectors);
    }
  }

  __device__ void PrefetchToL2(const Call<T>& p, const Job& job) const {
    if (key_ >= job.keys.end || !p.HasPage(page_)) return;
    const char* key = p.k.At(page_, p.PlaceOf(job, key_), job.key_head);
    const char* value = p.v.At(page_, p.PlaceOf(job, key_), job.key_head);
#pragma unroll 1
    for (int byte = 0; byte < p.head_size * (p.is_e4m3 ? 1 : sizeof(T)); byte += kps::kLineBytes) {
      kps::PrefetchLineToL2(key + byte);
      kps::PrefetchLineToL2(value + byte);
    }
  }

 private:
  int key_;
  int page_;
};

}  // namespace phi::attention::paged
