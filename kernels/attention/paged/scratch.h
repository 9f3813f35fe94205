// What the two GPU kernels pass between them. Its size depends on shapes alone.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/attention/paged/problem.h"
#include "kernels/attention/paged/tuning.h"
#include "phi/common/numeric.h"

namespace phi::attention::paged {

HOSTDEVICE inline int SplitSizeAt(int head, int key) {
  int shift = 0;
  PHI_UNROLL
  for (int band = kSplitBands - 1; band >= 0; --band) {
    if (key < BandOf(head, band).end) shift = BandOf(head, band).shift;
  }
  return 1 << shift;
}

// The number of the split that holds the key.
HOSTDEVICE inline int SplitOf(int head, int key) {
  int split = 0, begin = 0;
  PHI_UNROLL
  for (int band = 0; band < kSplitBands; ++band) {
    const SplitBand own = BandOf(head, band);
    if (key > begin) split += ((key < own.end ? key : own.end) - begin) >> own.shift;
    begin = own.end;
  }
  return split;
}

// Some packed rows of one key head of one sequence, and some of their keys. Row r is query r /
// ratio with the key head's head r % ratio, so the heads that share keys also share a tile.
struct alignas(16) Job {
  HOSTDEVICE bool IsCut() const { return first_slot >= 0; }

  int rows;  // 0 for no job
  int first_row;
  int key_head;
  int number;  // of the sequence
  Sequence sequence;
  KeyRange seen_by_any;
  KeyRange seen_by_all;
  KeyRange keys;  // its own, in whole tiles
  // If other jobs have the rest of the rows' keys, each split's partial result goes to slot
  // first_slot + row * splits + split - first_split. Otherwise first_slot is -1.
  int first_slot;
  int first_split;
  int splits;
};

inline constexpr int kMostBlocks = 512;

struct Handover {
  int first_token;            // of the first sequence
  int end_token;              // of the last
  int next_ticket;            // for blocks that take their jobs as they become free
  Job cut_jobs[kMostBlocks];  // each block's, if it began one that other blocks finish
};

struct Scratch {
  Handover* handover;
  float* sums;   // [slot, padded head]
  float* stats;  // [slot, 2]
  int slots;
};

class ScratchLayout {
 public:
  ScratchLayout(int64_t rows, int head_size, int most_keys)
      : head_(PaddedHead(head_size)), splits_(SplitOf(head_, most_keys - 1) + 1) {
    if (splits_ > 1) slots_ = std::min(rows * splits_, kMostPartialBytes / slot_bytes());
  }

  int splits() const { return splits_; }
  size_t bytes() const { return sizeof(Handover) + slots_ * slot_bytes(); }
  Scratch At(void* memory) const {
    auto* handover = static_cast<Handover*>(memory);
    auto* sums = reinterpret_cast<float*>(handover + 1);
    return {handover, sums, sums + slots_ * head_, static_cast<int>(slots_)};
  }

 private:
  int64_t slot_bytes() const { return (head_ + 2) * int64_t{sizeof(float)}; }

  int head_;
  int splits_;  // of the longest sequence that there can be
  int64_t slots_ = 0;
};

inline size_t ScratchBytes(const DeviceContext& ctx, const DenseTensor& q,
                           const DenseTensor& k_cache, const DenseTensor& block_tables) {
  if (is_cpu_place(ctx.GetPlace())) return 0;
  const DDim& dims = q.dims();
  return ScratchLayout(dims[0] * dims[1], static_cast<int>(dims[2]),
                       MostKeys(k_cache.dims(), block_tables.dims()))
      .bytes();
}

}  // namespace phi::attention::paged
