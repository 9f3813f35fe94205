// A team is the blocks that work on one item together: a cluster on Hopper, and a single block
// where the launch has no clusters or the code was compiled for sm_80. Its size is a power of two.
#pragma once

#include <cstdint>

#include "phi/common/bit_cast.h"
#include "phi/primitives/aligned_vector.h"
#include "phi/primitives/cluster_limits.h"
#include "phi/primitives/mbarrier.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define PHI_KPS_CLUSTERS 1
#endif

namespace phi::kps {

// The blocks talk in exchanges: any thread sends messages of 8 or 16 bytes into the shared memory
// of any block, and then every thread of the team calls Receive. Messages complete on an mbarrier
// in the receiver, which is cheaper than a cluster barrier and, unlike it, leaves L1 warm.
//
// Nothing else holds a fast block back. So in every exchange after the first, each block must send
// something to every block, with a block barrier between its reading of the last exchange and that
// send. An inbox may then be reused by every second exchange.
class Team {
 public:
  // Declare it __shared__.
  struct Storage {
    uint64_t barriers[2];
  };

  // For a team whose threads each call Meet later, before they send.
  struct MeetsLater {};

  // Every thread of the team must construct it. It touches no global memory.
  __device__ explicit Team(Storage& storage) : Team(storage, MeetsLater()) { Meet(); }

  __device__ Team([[maybe_unused]] Storage& storage, MeetsLater /*tag*/) {
#ifdef PHI_KPS_CLUSTERS
    barriers_ = SharedAddress(storage.barriers);
    if (size() == 1) return;
    if (threadIdx.x < 2 && threadIdx.y == 0) Mbarrier{barriers_ + 8 * threadIdx.x}.Init(1);
    __syncthreads();
    // cuda::ptx has no .aligned forms.
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
#endif
  }

  // Waits until every block has started and set up its barriers. It empties the SM's L1, for other
  // kernels too.
  __device__ static void Meet() {
#ifdef PHI_KPS_CLUSTERS
    if (size() > 1) asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
#endif
  }

  // A barrier for the whole team, after which each thread sees the others' earlier stores.
  __device__ static void Sync() {
#ifdef PHI_KPS_CLUSTERS
    cuda::ptx::barrier_cluster_arrive();
    cuda::ptx::barrier_cluster_wait();
#else
    __syncthreads();
#endif
  }

  // A cheaper one, which orders no stores but an Mbarrier's Init. For Hopper.
  __device__ static void SyncRelaxed() {
#ifdef PHI_KPS_CLUSTERS
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
#endif
  }

#ifdef PHI_KPS_CLUSTERS
  __device__ static int size() { return static_cast<int>(__clusterSizeInBlocks()); }
  __device__ static int rank() { return static_cast<int>(__clusterRelativeBlockRank()); }
#else
  __device__ static int size() { return 1; }
  __device__ static int rank() { return 0; }
#endif
  // Not __clusterIdx(), which the compiler computes in float32: it is inexact past 2^24 blocks.
  __device__ static uint32_t id() { return blockIdx.x >> Log2(size()); }

  // The team's warps are numbered across its blocks first, which spreads a short job over them all.
  __device__ static int warp_id() { return WarpId() * size() + rank(); }
  __device__ static int warp_count() { return WarpCount() * size(); }

  // Which of two inboxes the current exchange should use.
  __device__ int parity() const { return static_cast<int>(exchanges_ & 1); }

  // Writes `message` to block `to`, at the place that `slot` has in this block's shared memory.
  template <typename Message>
  __device__ void Send([[maybe_unused]] int to, Message* slot, const Message& message) const {
    static_assert(sizeof(Message) == alignof(Message) && sizeof(Message) % 8 == 0);
#ifdef PHI_KPS_CLUSTERS
    if (size() > 1)
      return Store(InBlock(to, SharedAddress(slot)), message, {InBlock(to, barrier().address)});
#endif
    *slot = message;
  }

  // A whole warp, agreeing on `slot` and `message`, sends it to every block.
  template <typename Message>
  __device__ void WarpSendToAll(Message* slot, const Message& message) const {
    if (LaneId() < size()) Send(LaneId(), slot, message);
  }

  // Ends the exchange, once the `messages` sent to this block have arrived.
  __device__ void Receive([[maybe_unused]] int messages, [[maybe_unused]] int bytes_each = 16) {
#ifdef PHI_KPS_CLUSTERS
    if (size() > 1) {
      if (threadIdx.x == 0 && threadIdx.y == 0) barrier().ArriveAndExpect(bytes_each * messages);
      barrier().Wait(exchanges_ >> 1);
      ++exchanges_;
      return;
    }
#endif
    __syncthreads();
    ++exchanges_;
  }

 private:
#ifdef PHI_KPS_CLUSTERS
  __device__ static uint32_t InBlock(int block, uint32_t address) {
    uint32_t remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(block));
    return remote;
  }

  template <typename Message>
  __device__ static void Store(uint32_t address, const Message& message, Mbarrier barrier) {
    if constexpr (sizeof(Message) == 8) {
      cuda::ptx::st_async(details::SharedPointer<uint64_t>(address),
                          detail::BitCast<uint64_t>(message), barrier.word());
    } else {
      cuda::ptx::st_async(details::SharedPointer<uint32_t>(address),
                          detail::BitCast<AlignedVector<uint32_t, 4>>(message).val, barrier.word());
    }
  }

  // With one barrier, a fast block's next message could be counted in a slow block's current phase.
  __device__ Mbarrier barrier() const { return {barriers_ + 8 * parity()}; }

  uint32_t barriers_;
#endif
  uint32_t exchanges_ = 0;
};

// The usual exchange, in which each of several senders, such as the team's blocks or its warps,
// gives one value of up to 16 bytes to every block. Declare it __shared__.
template <int kMostSenders = kMostClusterBlocks>
class TeamInbox {
 public:
  template <typename Value>
  struct alignas(16) Message {
    Value value;
  };

  // Every thread of the team calls it, under Team's rules. A whole warp for which `sends` holds
  // gives `value` as sender number `sender`. Returns all the senders' messages, in order. The
  // exchange also takes in `other_messages` that were sent to this block with Team::Send.
  template <typename Value>
  __device__ __forceinline__ const Message<Value>* Exchange(Team& team, bool sends, int sender,
                                                            int senders, const Value& value,
                                                            int other_messages = 0) {
    static_assert(sizeof(Value) <= 16, "A message has at most 16 bytes");
    auto* messages = reinterpret_cast<Message<Value>*>(buffers_[team.parity()]);
    if (sends) team.WarpSendToAll(messages + sender, Message<Value>{value});
    team.Receive(senders + other_messages);
    return messages;
  }

 private:
  AlignedVector<uint32_t, 4> buffers_[2][kMostSenders];
};

}  // namespace phi::kps

#undef PHI_KPS_CLUSTERS
