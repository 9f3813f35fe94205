// Routing among too many experts for shared memory. A chunk is one warp's, and its counters are its
// column of the table.
#pragma once

#include "kernels/moe/chunk_plan.h"
#include "kernels/moe/ranking.cuh"
#include "phi/primitives/atomics.cuh"

namespace phi::moe {

template <typename T>
struct CountSlot {
  __device__ void operator()(int64_t slot) const {
    const T id = routing.ids[slot];
    if (routing.IsExpert(id))
      CudaAtomicAdd(&table[id * plan.chunks + slot / plan.chunk_slots], T{1});
  }

  Routing<T> routing;
  ChunkPlan plan;
  T* table;
};

// One block lays the experts' rooms end to end.
template <typename T>
__global__ __launch_bounds__(kps::kMaxBlockThreads) void FindStarts(const Routing<T> routing,
                                                                    const T* totals,
                                                                    int64_t* starts) {
  __shared__ kps::BlockCollectives::Storage storage;
  kps::BlockCollectives block(storage);
  kps::WaitForPriorKernel();

  int64_t all_room = 0;
  for (int64_t first = 0; first < routing.experts; first += blockDim.x) {
    const int64_t expert = first + threadIdx.x;
    const bool exists = expert < routing.experts;
    const int64_t count = exists ? totals[expert] : 0;
    const int64_t room = exists ? routing.Room(expert, count) : 0;
    const auto [before, total] = block.ExclusiveSum(room);
    if (exists) routing.WriteExpert(expert, count, starts[expert] = all_room + before, room);
    all_room += total;
  }
  if (threadIdx.x == 0) routing.WriteEnd(starts[routing.experts] = all_room);
}

// A block is one warp.
template <typename T>
__global__ void PlaceChunk(const Routing<T> routing, const ChunkPlan plan, T* table,
                           const int64_t* starts) {
  const int64_t begin = blockIdx.x * plan.chunk_slots;
  const int64_t end = min(begin + plan.chunk_slots, routing.slots);
  kps::WaitForPriorKernel();

  const int64_t all_room = starts[routing.experts];
  for (int64_t first = begin; first < end; first += kps::kWarpSize) {
    const int64_t slot = first + kps::LaneId();
    int expert[1];
    uint32_t peers[1];
    LoadExperts(routing, slot, 1, end, expert);
    const int64_t start = expert[0] == kNoExpert ? 0 : starts[expert[0]];
    const int64_t stop = starts[expert[0] + 1];  // 0 for no expert
    FindPeers(expert, routing.experts, peers);
    const int64_t next = start + TakeRank(table + blockIdx.x, expert[0], peers[0], plan.chunks);
    const int64_t position = next < stop ? next : -1;
    routing.WritePosition(slot, position);
    if (slot >= end) continue;
    routing.WriteFate(slot, expert[0], position);
    routing.WritePadding(slot, all_room);
  }
}

}  // namespace phi::moe
