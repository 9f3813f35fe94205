// The ways in which engines keep a paged cache's keys and values in one block of memory.
#pragma once

#include <vector>

#include "tests/support/views.h"

namespace phi::test {

struct CacheLayout {
  // Puts the views, filled from these host tensors, in their place.
  void Apply(const DeviceContext& ctx, DenseTensor* k, DenseTensor* v) const {
    const DDim dims = k->dims();
    const DenseTensor block = NanTensor(ctx, k->dtype(), {v_start + dims[0] * strides[0]});
    for (const auto& [cache, start] : {std::pair{k, k_start}, {v, v_start}}) {
      const DenseTensor view = ViewInto(block, start, dims, strides);
      WriteView(ctx, *cache, view);
      *cache = view;
    }
  }

  const char* name;
  DDim strides;
  int64_t k_start;
  int64_t v_start;
};

// For a cache of shape [pages, page size, Nk, H].
inline std::vector<CacheLayout> CacheLayouts(const DDim& dims) {
  const int64_t head = dims[3], slot = dims[2] * head, page = dims[1] * slot, all = dims[0] * page;
  const int64_t odd_slot = dims[2] * (head + 1), odd_page = dims[1] * odd_slot;
  return {{"NHD", {page, slot, head, 1}, 0, all},
          {"HND", {page, head, dims[1] * head, 1}, 0, all},
          {"halves of an NHD page", {2 * page, slot, head, 1}, 0, page},
          {"halves of an HND page", {2 * page, head, dims[1] * head, 1}, 0, page},
          {"halves of a slot", {2 * page, 2 * slot, head, 1}, 0, slot},
          {"halves of a head", {2 * page, 2 * slot, 2 * head, 1}, 0, head},
          {"V alone unaligned", {page, slot, head, 1}, 0, all + 1},
          {"odd strides", {odd_page, odd_slot, head + 1, 1}, 1, 1 + dims[0] * odd_page}};
}

}  // namespace phi::test
