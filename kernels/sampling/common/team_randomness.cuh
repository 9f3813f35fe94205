#pragma once

#include "kernels/sampling/common/nucleus.h"
#include "phi/primitives/random_source.cuh"
#include "phi/primitives/team.cuh"

namespace phi::sampling {

// A row's random bits, which every block gets in the team's first exchange. Declare it __shared__.
struct TeamRandomness {
  static constexpr int kMessages = kBlocksPerRow;

  template <typename Call>
  __device__ void Send(const kps::Team& team, const Call& call, int64_t row) {
    // The last warp has the fewest spans, often none.
    if (team.warp_id() != team.warp_count() - 1) return;
    const kps::RandomStream stream = kps::WarpOpenStream(call.random, call.x.count);
    const int block = kps::LaneId() % kBlocksPerRow;
    const kps::Bits128 bits = call.RandomnessOf(row, stream).Block(block);
    for (int to = kps::LaneId() / kBlocksPerRow; to < team.size();
         to += kps::kWarpSize / kBlocksPerRow) {
      team.Send(to, &blocks[block], bits);
    }
  }

  __device__ auto BitsFor() const {
    return [this](int round) {
      return round % 2 == 0 ? blocks[round / 2].low : blocks[round / 2].high;
    };
  }

  kps::Bits128 blocks[kBlocksPerRow];
};

}  // namespace phi::sampling
