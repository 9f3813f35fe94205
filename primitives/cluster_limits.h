// Internal header: its names are not part of the API.
#pragma once

namespace phi::kps {

// The largest cluster that CUDA promises on every card, and the most SMs that one of ours needs.
// More may be missing in a green context, or held for long by another stream's kernel.
inline constexpr int kPortableClusterBlocks = 8;
// Hopper's largest, whose blocks must be small enough for an SM to hold two.
inline constexpr int kMostClusterBlocks = 2 * kPortableClusterBlocks;

}  // namespace phi::kps
