// The scratch of many_experts.cuh, in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "phi/common/numeric.h"

namespace phi::moe {

struct SortScratch {
  SortScratch(int64_t slots, int64_t experts)
      : of_keys(Aligned(slots * sizeof(uint32_t))),
        of_slots(Aligned(slots * (HasWideSlots(slots) ? 8 : 4))),
        of_table(Aligned((experts + 1) * sizeof(int64_t))),
        // CUB takes about a kilobyte for each tile of thousands of keys, and checks that it has it.
        of_cub(Aligned(slots + experts / 8 + (64 << 10))) {}

  static bool HasWideSlots(int64_t slots) { return slots > UINT32_MAX; }
  size_t bytes() const { return 2 * (of_keys + of_slots + of_table) + of_cub; }
  static size_t Aligned(size_t bytes) { return numeric::DivUp(bytes, size_t{256}) * 256; }

  size_t of_keys;
  size_t of_slots;
  size_t of_table;
  size_t of_cub;
};

}  // namespace phi::moe
