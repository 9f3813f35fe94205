// A graph freezes a kernel's arguments, so a captured call cannot be handed its random stream by
// value. It gets a slot in device memory instead, where it counts its own replays.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/primitives/philox.h"

namespace phi::kps {

struct ReplaySlot {
  uint64_t seed;
  uint64_t arrivals;
};

// The call number of a replay is 1, the slot's number and the replay's, from the top bit down.
// Eager calls count up from 0 and never reach that top bit.
inline constexpr int kReplayBits = 40;
inline constexpr uint64_t kMaxReplaySlots = uint64_t{1} << (63 - kReplayBits);

struct RandomSource {
  RandomStream stream;  // for a captured call, `call` is that of replay 0 and `seed` is unused
  ReplaySlot* slot;     // null unless the call is captured

  static RandomSource Eager(RandomStream stream) { return {stream, nullptr}; }
  static RandomSource Captured(ReplaySlot* slot, uint64_t slot_number) {
    return {{0, (kMaxReplaySlots | slot_number) << kReplayBits}, slot};
  }
};

}  // namespace phi::kps
