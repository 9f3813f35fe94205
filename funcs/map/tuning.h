// The tuning of the elementwise and random launchers, from timings on an H100. None of it bears on
// a result.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

namespace phi::funcs::detail {

// A thread makes one vector. Blocks of this size fill an SM, and still spread a small tensor
// widely.
inline constexpr int kMapThreads = 256;
// So few spend most of their time waiting for their first loads.
inline constexpr unsigned kMostBlocksToAnticipate = 128;

inline constexpr int kRandomThreads = 256;
// Asking for only four leaves registers for Philox's round keys, which would otherwise be
// recomputed.
inline constexpr int kRandomBlocksPerSm = 4;
// In a graph each block starts by waiting for an atomic, which several tiles pay off. Many more
// would leave SMs idle at the end.
inline constexpr int64_t kMostRandomTiles = 16;

}  // namespace phi::funcs::detail
