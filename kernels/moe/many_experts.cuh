// Routing among too many experts for shared memory. CUB sorts the slots by expert, stably. An
// expert's count is then the length of its run, and a slot's rank is its place in the run.
#pragma once

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "kernels/moe/routing.h"
#include "kernels/moe/sort_scratch.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/atomics.cuh"

namespace phi::moe {

template <typename T>
struct ClearCount {
  __device__ void operator()(size_t expert) const { routing.counts[expert] = 0; }

  Routing<T> routing;
};

template <typename T>
struct CountSlot {
  __device__ void operator()(size_t slot) const {
    const T id = routing.ids[slot];
    if (routing.IsExpert(id)) CudaAtomicAdd(&routing.counts[id], T{1});
  }

  Routing<T> routing;
};

// A slot with no expert gets the key `experts`, which sorts last.
template <typename T, typename Slot>
struct SortedSlots {
  __device__ void Fill(int64_t slot) const {
    const T id = routing.ids[slot];
    keys[slot] = static_cast<uint32_t>(routing.IsExpert(id) ? id : routing.experts);
    slots[slot] = static_cast<Slot>(slot);
  }

  // The rest come after the sort.

  __device__ int64_t FirstFrom(int64_t key) const {
    int64_t low = 0;
    for (int64_t count = routing.slots; count > 0;) {
      const int64_t half = count / 2;
      const bool is_later = keys[low + half] < key;
      low += is_later ? half + 1 : 0;
      count = is_later ? count - half - 1 : half;
    }
    return low;
  }
  __device__ void FindRun(int64_t expert) const { firsts[expert] = FirstFrom(expert); }

  __device__ int64_t CountOf(int64_t expert) const { return firsts[expert + 1] - firsts[expert]; }
  // A scan then turns the rooms into their starts.
  __device__ void FindRoom(int64_t expert) const {
    starts[expert] = expert < routing.experts ? routing.Room(expert, CountOf(expert)) : 0;
  }

  // For expert i, and for the slot that was sorted to place i.
  __device__ void Write(int64_t i) const {
    const int64_t all_room = starts[routing.experts];
    if (i < routing.experts)
      routing.WriteExpert(i, CountOf(i), starts[i], starts[i + 1] - starts[i]);
    if (i == 0) routing.WriteEnd(all_room);
    if (i >= routing.slots) return;
    const int64_t expert = keys[i], next = starts[expert] + i - firsts[expert];
    const int64_t position = expert < routing.experts && next < starts[expert + 1] ? next : -1;
    routing.WritePosition(slots[i], position);
    routing.WriteFate(slots[i], static_cast<T>(expert), position);
    routing.WritePadding(i, all_room);
  }

  Routing<T> routing;
  uint32_t* keys;
  Slot* slots;
  int64_t* firsts;  // of each expert's run, and of the slots that have none
  int64_t* starts;  // of each expert's room, and their end
};

enum class Step : uint8_t { kFill, kFindRun, kFindRoom, kWrite };

template <typename Sorted, Step kStep>
struct SortStep {
  __device__ void operator()(int64_t i) const {
    if (kStep == Step::kFill) sorted.Fill(i);
    if (kStep == Step::kFindRun) sorted.FindRun(i);
    if (kStep == Step::kFindRoom) sorted.FindRoom(i);
    if (kStep == Step::kWrite) sorted.Write(i);
  }

  Sorted sorted;
};

template <typename T>
void CountAmongMany(const GPUContext& ctx, const Routing<T>& routing) {
  funcs::ForRange(ctx, routing.experts)(ClearCount<T>{routing});
  funcs::ForRange(ctx, routing.slots)(CountSlot<T>{routing});
}

template <typename Slot, typename T>
void RouteBySorting(const GPUContext& ctx, const Routing<T>& routing) {
  using Sorted = SortedSlots<T, Slot>;
  const SortScratch layout(routing.slots, routing.experts);
  const Allocator::AllocationPtr scratch = ctx.AllocScratch(layout.bytes());
  auto* next = static_cast<char*>(scratch->ptr());
  const auto take = [&](size_t bytes) -> void* { return std::exchange(next, next + bytes); };
  cub::DoubleBuffer<uint32_t> keys;
  cub::DoubleBuffer<Slot> slots;
  for (uint32_t*& buffer : keys.d_buffers) buffer = static_cast<uint32_t*>(take(layout.of_keys));
  for (Slot*& buffer : slots.d_buffers) buffer = static_cast<Slot*>(take(layout.of_slots));
  Sorted sorted{routing, keys.Current(), slots.Current(),
                static_cast<int64_t*>(take(layout.of_table)),
                static_cast<int64_t*>(take(layout.of_table))};
  size_t cub_bytes = layout.of_cub;

  const backends::gpu::GPUDeviceGuard on_device(ctx.GetPlace().GetDeviceId());
  const backends::gpu::RelaxedCaptureGuard relaxed;  // CUB's first call asks about the device
  funcs::ForRange(ctx, routing.slots)(SortStep<Sorted, Step::kFill>{sorted});
  const int key_bits = 64 - __builtin_clzll(routing.experts);
  PADDLE_ENFORCE_GPU_SUCCESS(cub::DeviceRadixSort::SortPairs(
      next, cub_bytes, keys, slots, routing.slots, 0, key_bits, ctx.stream()));
  sorted.keys = keys.Current();
  sorted.slots = slots.Current();
  const int64_t entries = routing.experts + 1;
  funcs::ForRange(ctx, entries)(SortStep<Sorted, Step::kFindRun>{sorted});
  funcs::ForRange(ctx, entries)(SortStep<Sorted, Step::kFindRoom>{sorted});
  PADDLE_ENFORCE_GPU_SUCCESS(
      cub::DeviceScan::ExclusiveSum(next, cub_bytes, sorted.starts, entries, ctx.stream()));
  funcs::ForRange(ctx,
                  std::max(routing.slots, routing.experts))(SortStep<Sorted, Step::kWrite>{sorted});
}

template <typename T>
void RouteAmongMany(const GPUContext& ctx, const Routing<T>& routing) {
  if constexpr (sizeof(T) == 8) {
    if (SortScratch::HasWideSlots(routing.slots)) return RouteBySorting<uint64_t>(ctx, routing);
  }
  RouteBySorting<uint32_t>(ctx, routing);
}

}  // namespace phi::moe
