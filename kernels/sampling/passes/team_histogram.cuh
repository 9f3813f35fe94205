// A histogram that each block of a team fills on its own, and that they then search together. Two
// exchanges of 32 counts, first of groups of bins and then within one group, take the place of one
// of 1024.
#pragma once

#include "kernels/sampling/common/team_row.cuh"

namespace phi::sampling {

class TeamHistogram {
  static constexpr int kWays = kps::kWarpSize;

  // As messages.
  struct Counts {
    static constexpr int kMessages = kWays / 4;
    __device__ uint32_t& operator[](int i) { return fours[i / 4][i % 4]; }
    AlignedVector<uint32_t, 4> fours[kMessages];
  };

 public:
  static constexpr int kBins = kWays * kWays;

  struct Storage {
    alignas(Counts) uint32_t bins[kBins];
    Counts groups;
    Counts groups_of_blocks[kps::kMostClusterBlocks];
    Counts bins_of_blocks[kps::kMostClusterBlocks];
  };

  // Counted from the top bin down.
  struct Crossing {
    int bin;           // or -1, if all together fall short
    uint32_t above;    // what the higher bins hold
    uint32_t through;  // that, and the bin's own
  };

  // Every thread of the block must construct it. It ends with a barrier.
  __device__ explicit TeamHistogram(Storage& storage) : storage_(storage) {
    for (int i = threadIdx.x; i < kBins; i += blockDim.x) storage.bins[i] = 0;
    __syncthreads();
  }

  __device__ void Add(int bin) const { atomicAdd(&storage_.bins[bin], 1); }

  // After a barrier. Returns how many messages each block gets.
  __device__ int Send(const kps::Team& team) const {
    for (int group = kps::WarpId(); group < kWays; group += kps::WarpCount()) {
      const uint32_t count = kps::WarpSum(storage_.bins[group * kWays + kps::LaneId()]);
      if (kps::LaneId() == 0) storage_.groups[group] = count;
    }
    __syncthreads();
    return SendToAll(team, &storage_.groups[0], storage_.groups_of_blocks);
  }

  // After that exchange: where the count reaches `wanted`. Every thread of the team must call it.
  __device__ Crossing Find(kps::Team& team, uint32_t wanted) const {
    const Crossing group = WarpFind(storage_.groups_of_blocks, 0, wanted);
    __syncthreads();
    if (group.bin < 0) return group;
    team.Receive(SendToAll(team, &storage_.bins[group.bin * kWays], storage_.bins_of_blocks));
    const Crossing bin = WarpFind(storage_.bins_of_blocks, group.above, wanted);
    __syncthreads();  // the storage is free again
    return {group.bin * kWays + bin.bin, bin.above, bin.through};
  }

 private:
  __device__ static int SendToAll(const kps::Team& team, const uint32_t* counts, Counts* inbox) {
    const int messages = Counts::kMessages * team.size();
    for (int i = threadIdx.x; i < messages; i += blockDim.x) {
      const int four = i % Counts::kMessages;
      team.Send(i / Counts::kMessages, &inbox[team.rank()].fours[four],
                reinterpret_cast<const Counts*>(counts)->fours[four]);
    }
    return messages;
  }

  __device__ static Crossing WarpFind(Counts* of_blocks, uint32_t above, uint32_t wanted) {
    const int way = kWays - 1 - kps::LaneId();
    uint32_t count = 0;
    for (int block = 0; block < kps::Team::size(); ++block) count += of_blocks[block][way];
    const uint32_t through = above + kps::WarpInclusiveSum(count);
    const uint32_t reaching = kps::WarpBallot(through >= wanted);
    if (reaching == 0) return {-1, 0, 0};
    return kps::WarpBroadcast(Crossing{way, through - count, through}, __ffs(reaching) - 1);
  }

  Storage& storage_;
};

}  // namespace phi::sampling
