// Routing among few enough experts for shared memory.
#pragma once

#include "kernels/moe/chunk_plan.h"
#include "kernels/moe/ranking.cuh"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::moe {

// A block calls visit(slot, expert) for the slots in [begin, end) that name an expert.
template <typename T, typename Visit>
__device__ void ForEachRouted(const Routing<T>& routing, int64_t begin, int64_t end, Visit visit) {
  for (int64_t first = begin + threadIdx.x; first < end; first += kLongSteps * kTileThreads) {
    int experts[kLongSteps];
    LoadExperts(routing, first, kTileThreads, end, experts);
#pragma unroll
    for (int i = 0; i < kLongSteps; ++i) {
      if (experts[i] != kNoExpert) visit(first + i * kTileThreads, experts[i]);
    }
  }
}

template <typename T, typename Count>
__global__ __launch_bounds__(kTileThreads) void CountTile(const Routing<T> routing, int tile_slots,
                                                          Count* table) {
  __shared__ uint32_t counts[kMostTileExperts];
  const auto experts = static_cast<int>(routing.experts);
  const int64_t begin = int64_t{blockIdx.x} * tile_slots;
  const int64_t end = min(begin + tile_slots, routing.slots);
  if (threadIdx.x == 0) kps::PrefetchToL2(routing.ids + begin, (end - begin) * sizeof(T));
  for (int expert = threadIdx.x; expert < experts; expert += kTileThreads) counts[expert] = 0;
  __syncthreads();
  kps::WaitForPriorKernel();

  ForEachRouted(routing, begin, end, [&](int64_t, int expert) { atomicAdd(&counts[expert], 1); });
  __syncthreads();
  for (int expert = threadIdx.x; expert < experts; expert += kTileThreads) {
    table[int64_t{expert} * gridDim.x + blockIdx.x] = counts[expert];
  }
}

// What earlier launches found out about the other tiles. With none, each block counts all the slots
// for itself.
template <typename T>
struct OtherTiles {
  const uint16_t* counts = nullptr;  // [experts, padded chunks]
  const T* earlier = nullptr;        // or their scan, [experts, chunks], and its totals
  const T* totals = nullptr;
};

// Sorts a tile by expert in shared memory, so that neighbouring lanes write neighbouring positions.
// A slot's *place* is its index in that order.
template <typename T, int kSteps>
class TileSorter {
 public:
  static constexpr int kSlots = kSteps * kTileThreads;
  static constexpr int kWarps = kTileThreads / kps::kWarpSize;

  struct Storage {
    union {
      uint16_t counters[kWarps * kMostTileExperts];
      uint32_t sorted[kSlots];  // expert * kSlots + the slot within the tile
    };
    union {
      uint32_t counts[2];  // before the tile, and from it on, unless they were scanned
      int64_t origin;      // a place plus this is a position
    } of_expert[kMostTileExperts];
    uint16_t kept_end[kMostTileExperts];  // the first place that is dropped
    kps::BlockCollectives::Storage collectives;
  };

  // It touches no global memory.
  __device__ TileSorter(const Routing<T>& routing, Storage& storage)
      : routing_(routing),
        shared_(storage),
        expert_count_(static_cast<int>(routing.experts)),
        begin_(int64_t{blockIdx.x} * kSlots),
        of_warp_(storage.counters + kps::WarpId() * expert_count_) {
    for (int e = kps::LaneId(); e < expert_count_; e += kps::kWarpSize) of_warp_[e] = 0;
    for (int e = threadIdx.x; e < expert_count_; e += kTileThreads) shared_.of_expert[e].origin = 0;
    __syncthreads();
  }

  __device__ void RankWithinWarps(const OtherTiles<T>& others) {
    LoadExperts(routing_, begin_ + OwnSlot(0), kps::kWarpSize, routing_.slots, experts_);
    if (others.counts != nullptr) {
      AddUp(others.counts);
    } else if (others.earlier == nullptr) {
      ForEachRouted(routing_, 0, routing_.slots, [&](int64_t slot, int expert) {
        atomicAdd(&shared_.of_expert[expert].counts[slot >= begin_], 1);
      });
    }
    FindPeers(experts_, expert_count_, places_);
#pragma unroll
    for (int i = 0; i < kSteps; ++i) places_[i] = TakeRank(of_warp_, experts_[i], places_[i]);
    __syncthreads();
  }

  // A thread takes an expert, and adds in the warps, the tiles and the experts before.
  __device__ void LayOut(const OtherTiles<T>& others) {
    kps::BlockCollectives block(shared_.collectives);
    for (int first = 0; first < expert_count_; first += kTileThreads) {
      const int expert = first + static_cast<int>(threadIdx.x);
      const bool exists = expert < expert_count_;
      int64_t earlier = 0, count = 0, room = 0;
      uint16_t of_warps[kWarps];
      int in_tile = 0;
      if (exists) {
        const uint32_t* own = shared_.of_expert[expert].counts;
        const bool is_scanned = others.earlier != nullptr;
        earlier = is_scanned ? others.earlier[int64_t{expert} * gridDim.x + blockIdx.x] : own[0];
        count = is_scanned ? others.totals[expert] : own[0] + own[1];
        room = routing_.Room(expert, count);
#pragma unroll
        for (int w = 0; w < kWarps; ++w) in_tile += of_warps[w] = Counter(w, expert);
      }
      // One scan serves both sums, since the lower never passes kSlots.
      const auto [before, total] = block.ExclusiveSum(room << 16 | in_tile);
      if (exists) {
        const int64_t start = all_room_ + static_cast<int64_t>(before >> 16);
        int place = routed_ + static_cast<int>(before & 0xffff);
        shared_.of_expert[expert].origin = start + earlier - place;
        shared_.kept_end[expert] = place + min(max(room - earlier, int64_t{0}), int64_t{in_tile});
#pragma unroll
        for (int w = 0; w < kWarps; place += of_warps[w++]) Counter(w, expert) = place;
        if (blockIdx.x == 0) routing_.WriteExpert(expert, count, start, room);
      }
      all_room_ += static_cast<int64_t>(total >> 16);
      routed_ += static_cast<int>(total & 0xffff);
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) routing_.WriteEnd(all_room_);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      if (experts_[i] != kNoExpert) places_[i] += of_warp_[experts_[i]];
    }
  }

  __device__ void WriteFates() const {
    if (routing_.ranks == nullptr && routing_.survivors == nullptr) return;
    const auto size = static_cast<int>(min(routing_.slots - begin_, int64_t{kSlots}));
    const int64_t first = begin_ + OwnSlot(0);
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      // With no branch around them, the lookups of all the steps overlap.
      const int64_t found = PositionOf(max(experts_[i], 0), places_[i]);
      const int64_t position = experts_[i] == kNoExpert ? -1 : found;
      if (OwnSlot(i) < size) routing_.WriteFate(first + i * kps::kWarpSize, experts_[i], position);
    }
  }

  __device__ void WritePositions() {
    if (routing_.position_count == 0) return;
    if (begin_ + kSlots > all_room_) {
      for (int i = 0; i < kSteps; ++i) routing_.WritePadding(begin_ + OwnSlot(i), all_room_);
    }
    __syncthreads();  // `sorted` takes the counters' memory
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      if (experts_[i] != kNoExpert) shared_.sorted[places_[i]] = experts_[i] * kSlots + OwnSlot(i);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      const int place = i * kTileThreads + static_cast<int>(threadIdx.x);
      const uint32_t entry = place < routed_ ? shared_.sorted[place] : 0;
      routing_.WritePosition(begin_ + entry % kSlots,
                             place < routed_ ? PositionOf(entry / kSlots, place) : -1);
    }
  }

 private:
  __device__ void AddUp(const uint16_t* counts) {
    constexpr int kDepth = kMostSmallCounts / (kCountsPerVector * kTileThreads);
    const uint32_t of_expert = numeric::DivUp(gridDim.x, kCountsPerVector);
    const uint32_t vectors = of_expert * expert_count_;
    kps::PackedVector<uint16_t, kCountsPerVector> loaded[kDepth];
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
      const uint32_t vector = i * kTileThreads + threadIdx.x;
      if (vector < vectors)
        loaded[i] = kps::ReadData<kCountsPerVector>(counts + vector * kCountsPerVector);
    }
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
      const uint32_t vector = i * kTileThreads + threadIdx.x;
      if (vector >= vectors) break;
      const auto values = loaded[i].Unpack();
      const int tiles_before = blockIdx.x - vector % of_expert * kCountsPerVector;
      uint32_t before = 0, all = 0;
#pragma unroll
      for (int tile = 0; tile < kCountsPerVector; ++tile) {
        before += tile < tiles_before ? values[tile] : 0;
        all += values[tile];
      }
      uint32_t* sums = shared_.of_expert[vector / of_expert].counts;
      if (before > 0) atomicAdd(&sums[0], before);
      if (all > before) atomicAdd(&sums[1], all - before);
    }
  }

  // A warp's slots are consecutive, 32 at each step.
  __device__ static int OwnSlot(int step) {
    return (kps::WarpId() * kSteps + step) * kps::kWarpSize + kps::LaneId();
  }
  __device__ uint16_t& Counter(int warp, int expert) const {
    return shared_.counters[warp * expert_count_ + expert];
  }
  __device__ int64_t PositionOf(int expert, uint32_t place) const {
    const int64_t position = shared_.of_expert[expert].origin + place;
    return place < shared_.kept_end[expert] ? position : -1;
  }

  const Routing<T>& routing_;
  Storage& shared_;
  int expert_count_;
  int64_t begin_;
  uint16_t* of_warp_;
  int experts_[kSteps];
  uint32_t places_[kSteps];
  int64_t all_room_ = 0;
  int routed_ = 0;  // the tile's slots that name an expert
};

template <typename T, int kSteps>
__global__ __launch_bounds__(kTileThreads,
                             2) void PlaceTile(const __grid_constant__ Routing<T> routing,
                                               const OtherTiles<T> others) {
  __shared__ typename TileSorter<T, kSteps>::Storage storage;
  TileSorter<T, kSteps> sorter(routing, storage);
  kps::WaitForPriorKernel();
  sorter.RankWithinWarps(others);
  sorter.LayOut(others);
  sorter.WriteFates();
  sorter.WritePositions();
}

}  // namespace phi::moe
