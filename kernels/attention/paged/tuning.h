// paged_attention's tuning, for an H100. Only the splits, and the tiles of keys in each
// kernel's plan, bear on a result's bits.
#pragma once

#include <cstdint>

#include "phi/common/macros.h"

namespace phi::attention::paged {

// Heads are padded with zeros to one of these.
constexpr int PaddedHead(int size) { return size <= 64 ? 64 : (size <= 128 ? 128 : 256); }

// Short splits let one short sequence use many SMs. But prefill pays for each, in merging, so they
// grow with the position. A band's keys are cut into splits of 2^shift.
struct SplitBand {
  int end;
  int shift;
};
inline constexpr int kSplitBands = 4;
inline constexpr int kLongestSplit = 2048;

HOSTDEVICE constexpr SplitBand BandOf(int head, int band) {
  // With a head of 256 the mean is not in registers, so a merge costs more.
  if (band == 0) return {1024, head == 256 ? 9 : 8};
  if (band == 1) return {8192, 9};
  if (band == 2) return {32768, 10};
  return {INT32_MAX, 11};
}

// The most scratch that partial results take. It has room for about 20 splits of each of 8 heads of
// 100 sequences, and more sequences than that fill the card without being cut.
inline constexpr int64_t kMostPartialBytes = 32 << 20;
// A run of keys is worth cutting only if it is more than this part of a block's share.
inline constexpr int kPartsOfShare = 8;
// What starting and ending a job costs, in tiles.
inline constexpr int kJobCost = 1;
// A chunk of queries whose keys are at least so many times as many may be cut like a decode.
inline constexpr int kKeysForEachQuery = 4;

// So many blocks go through the same keys side by side, each for its own key head. Where a token's
// heads are neighbours, DRAM then sees longer runs.
inline constexpr int kMostTeamBlocks = 8;
// What a block has on its way from DRAM, before rounding up to tiles. More would only queue, and
// the queues favour some SMs, so a team would drift apart.
inline constexpr int kBytesInFlight = 48 << 10;
// Prefill takes key heads a few at a time, so that their keys stay in L2, but enough of them to
// give each block this many jobs. With fewer, the last long jobs would start too late.
inline constexpr int kWavesOfHeads = 3;

// The second kernel has at most so many blocks for each job that may be cut.
inline constexpr int kMostMergeBlocks = 4;

}  // namespace phi::attention::paged
