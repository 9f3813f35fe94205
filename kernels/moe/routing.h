// The stable counting and ranking that the routing ops share. Each expert has room for some slots,
// and keeps its lowest. The experts' rooms lie end to end, and a kept slot's position is its place
// in them.
#pragma once

#include <cstdint>

#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"

namespace phi::moe {

template <typename T>
struct Routing {
  HOSTDEVICE bool IsExpert(T id) const {
    return static_cast<uint64_t>(id) < static_cast<uint64_t>(experts);
  }

  // For an expert that `count` slots ask for.
  HOSTDEVICE int64_t Room(int64_t expert, int64_t count) const {
    if (quotas != nullptr) return Clamp(quotas[expert]);
    if (ends == nullptr) return capacity >= 0 && capacity < count ? capacity : count;
    return Clamp(Clamp(ends[expert]) - (expert > 0 ? Clamp(ends[expert - 1]) : 0));
  }

  // These write the outputs. Between them they write each element once.
  HOSTDEVICE void WriteExpert(int64_t expert, int64_t count, int64_t start, int64_t room) const {
    if (counts != nullptr) counts[expert] = static_cast<T>(room);
    if (offsets != nullptr) offsets[expert] = static_cast<T>(start);
    // Only where `ends` disagrees with the ids is there room left over.
    for (int64_t i = start + count; i < start + room && i < position_count; ++i) positions[i] = -1;
  }
  HOSTDEVICE void WriteEnd(int64_t all_room) const {
    if (offsets != nullptr) offsets[experts] = static_cast<T>(all_room);
  }
  // The position of a slot that is dropped is -1.
  HOSTDEVICE void WritePosition(int64_t slot, int64_t position) const {
    if (static_cast<uint64_t>(position) < static_cast<uint64_t>(position_count))
      positions[position] = static_cast<T>(slot);
  }
  HOSTDEVICE void WriteFate(int64_t slot, T id, int64_t position) const {
    if (ranks != nullptr) ranks[slot] = static_cast<T>(position);
    if (survivors != nullptr) survivors[slot] = position >= 0 ? id : -1;
  }
  // Called with each slot's number, it fills the positions past the rooms.
  HOSTDEVICE void WritePadding(int64_t i, int64_t all_room) const {
    if (i >= all_room && i < position_count) positions[i] = -1;
  }

  HOSTDEVICE int64_t Clamp(int64_t count) const {
    return count < 0 ? 0 : count > slots ? slots : count;
  }

  const T* ids;
  int64_t slots;
  int64_t experts;

  // The rooms come from at most one of these.
  const T* quotas = nullptr;
  const T* ends = nullptr;  // their running sums
  int64_t capacity = -1;

  // The outputs, any of which may be null. `counts` without `offsets` asks for plain counts alone.
  T* counts = nullptr;
  T* offsets = nullptr;
  T* positions = nullptr;
  int64_t position_count = 0;  // at most `slots`
  T* ranks = nullptr;
  T* survivors = nullptr;  // may be `ids`
};

template <typename T>
void Route(const CPUContext& ctx, const Routing<T>& routing);
template <typename T>
void Route(const GPUContext& ctx, const Routing<T>& routing);

}  // namespace phi::moe
