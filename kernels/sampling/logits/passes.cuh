// A team's passes over a row of logits. Every thread calls every method with the same arguments,
// and gets the same result.
#pragma once

#include "kernels/sampling/common/radix_select.cuh"
#include "kernels/sampling/common/team_pool.cuh"
#include "kernels/sampling/logits/rule.h"
#include "kernels/sampling/logits/top_k_bound.cuh"
#include "phi/core/launch.cuh"
#include "phi/primitives/fast_math.cuh"

namespace phi::sampling {

template <typename T>
class TeamLogits {
  static constexpr int kMostBlocks = kMostClusterBlocks;
  using Message = AlignedVector<uint64_t, 2>;

 public:
  static constexpr int kListSize = 2048;
  static constexpr int kMostListed = kListSize - kMostBlocks;

  struct Storage {
    union {
      TopKFloor::Storage floor;
      // An empty block's part is one key of padding. Other blocks may begin to fill pool.spans
      // while this one still reads its list.
      uint64_t list[kListSize];
      TeamPoolStorage pool;
    };
    Message inboxes[2][kMostBlocks];
    union {
      uint32_t digit_counts[256];
      uint64_t shortlist[kMaxTeamBlockThreads];
    };
    uint32_t listed;
  };
  static_assert(sizeof(Storage::list) <= offsetof(TeamPoolStorage, spans));

  struct Shortlist {
    uint64_t* keys;
    int length;
  };

  struct Survey {
    float best;
    int best_span;
    float floor;  // at least k tokens reach it, and seldom many more; or else NaN
  };

  // It touches no global memory.
  __device__ TeamLogits(TeamRow<T>& row, Storage& storage) : row_(row), storage_(storage) {
    TopKFloor::Prepare(storage.floor);
  }

  // The first pass, and the first exchange, which also brings `other_messages`. k is 0 for none.
  __device__ Survey Scan(int k, int other_messages) {
    TopKFloor floor(storage_.floor, k);
    row_.ForEachOwnSpan([&](int span, int turn) {
      float max = NAN;
      ForEachTile(span, [&](int tile) {
        row_.values.template WarpForEach<kTileDepth<T>>(
            tile, [&](float value, int /*first*/) { max = fmaxf(max, value); });
      });
      floor.Add(turn, max);
      max = kps::WarpMax(max);
      if (kps::LaneId() == turn) max_of_turn_ = max;
    });
    const uint64_t best = row_.block.Max(Token{max_of_turn_, row_.OwnSpan(kps::LaneId())}.Key());
    const Message heard = Exchange({{best, 0}}, other_messages + floor.Send(row_.team));
    const Token top = Token::FromKey(kps::WarpMax(heard[0]));
    best_ = top.value;
    return {top.value, top.index, k > 0 ? floor.Find(row_.block, best_) : NAN};
  }

  // Counts the tokens that precede `cut`, and lists them in each block as far as there is room.
  __device__ int Gather(Token cut, bool normalises) {
    __syncthreads();
    if (threadIdx.x == 0) storage_.list[0] = storage_.listed = 0;
    __syncthreads();
    Mass raw = 0;
    row_.ForEachOwnSpanBackwards([&](int span, int turn) {
      if (kps::WarpBroadcast(max_of_turn_, turn) >= cut.value) List(span, cut);
      if (!normalises) return;
      raw += Sum<1>(
          span, [&](auto& sums, float value, int /*first*/) { sums[0].Add(RawWeight(value)); })[0];
    });
    raw = SumOfWarps(raw);
    const Message heard = Exchange({{raw, storage_.listed}});
    if (normalises) raw_total_ = kps::WarpSum(heard[0]);
    const auto count = static_cast<uint32_t>(heard[1]);
    part_of_block_ = kps::LaneId() < row_.team.size() ? max(count, 1U) : 0;
    return static_cast<int>(kps::WarpSum(count));
  }

  // After a Gather of at most kMostListed: gives the whole list to the first `receivers` blocks.
  // Any others must then exit.
  __device__ void JoinLists(int receivers) {
    kps::Team& team = row_.team;
    const int own = kps::WarpBroadcast(part_of_block_, team.rank());
    const int lower = kps::WarpSum(kps::LaneId() < team.rank() ? part_of_block_ : 0);
    for (int to = 0; to < receivers; ++to) {
      // A receiver's own part stays first.
      const int first = lower + (to > team.rank() ? kps::WarpBroadcast(part_of_block_, to) : 0);
      for (int i = threadIdx.x; i < own && to != team.rank(); i += blockDim.x)
        team.Send(to, &storage_.list[first + i], storage_.list[i]);
    }
    if (team.rank() < receivers) team.Receive(JoinedLength() - own, sizeof(uint64_t));
  }

  // These two need the whole list, of the `count` tokens that precede `cut`.

  // A cut that only the best k precede.
  __device__ Token CutOfBest(int k, Token cut) { return Token::CutAt(Select(k, k, cut) - 1); }

  // At most one key for each thread, among them the best k, and perhaps padding.
  __device__ Shortlist ShortlistOfBest(int k, Token cut, int count) {
    if (JoinedLength() <= blockDim.x) return {storage_.list, JoinedLength()};
    const uint64_t floor = count > blockDim.x ? Select(k, blockDim.x, cut) : 1;
    __syncthreads();
    if (threadIdx.x == 0) storage_.listed = 0;
    __syncthreads();
    ForEachListed(floor,
                  [&](uint64_t key) { storage_.shortlist[atomicAdd(&storage_.listed, 1)] = key; });
    __syncthreads();
    return {storage_.shortlist, static_cast<int>(storage_.listed)};
  }

  // Weighs every token.
  __device__ void Weigh(LogitWeights weights, bool normalises) {
    Mass raw = 0;
    const auto weigh = [&](auto& sums, float value, int /*first*/) {
      sums[0].Add(weights(value));
      if constexpr (std::extent_v<std::remove_reference_t<decltype(sums)>> == 2)
        sums[1].Add(RawWeight(value));
    };
    ReportSpans([&](int span, float /*max*/) {
      if (!normalises) return Sum<1>(span, weigh)[0];
      const Array<Mass, 2> totals = Sum<2>(span, weigh);
      raw += totals[1];
      return totals[0];
    });
    const Message heard = Exchange({{SumOfWarps(raw), 0}}, row_.spans.count);
    if (normalises) raw_total_ = kps::WarpSum(heard[0]);
  }

  __device__ void WeighBefore(LogitWeights weights, Token cut) {
    ReportSpans([&](int span, float max) {
      return max >= cut.value
                 ? WarpSumBefore(row_.values, row_.Begin(span), row_.Begin(span + 1), weights, cut)
                 : 0;
    });
    row_.team.Receive(row_.spans.count);
  }

  // After a pass that normalised. The best token's own 1 is left out of the sum that is rounded.
  __device__ float LogSoftmax(float logit) const {
    const Mass others = raw_total_ - static_cast<Mass>(kMassOfOne);
    return (logit - best_) - log1pf(static_cast<float>(others) / kMassOfOne);
  }

 private:
  template <typename Visit>
  __device__ void ForEachTile(int span, Visit visit) const {
    const int end = min(row_.Begin(span + 1), row_.values.vector_count());
#pragma unroll 1
    for (int tile = row_.Begin(span); tile < end; tile += kTileDepth<T> * kps::kWarpSize)
      visit(tile);
  }

  __device__ void List(int span, Token cut) {
    ForEachTile(span, [&](int tile) {
      const auto picks = row_.values.template WarpPick<kTileDepth<T>>(
          tile, [&](float value) { return value >= cut.value; });
      row_.values.ForEach(picks, [&](float value, int index) {
        if (!Token{value, index}.Precedes(cut)) return;
        const uint32_t slot = atomicAdd(&storage_.listed, 1);
        if (slot < kListSize) storage_.list[slot] = Token{value, index}.Key();
      });
    });
  }

  __device__ int JoinedLength() const { return static_cast<int>(kps::WarpSum(part_of_block_)); }

  template <typename Visit>
  __device__ void ForEachListed(uint64_t floor, Visit visit) const {
    const int length = JoinedLength();
    for (int i = threadIdx.x; i < length; i += blockDim.x) {
      if (storage_.list[i] >= floor) visit(storage_.list[i]);
    }
  }

  __device__ uint64_t Select(int k, int most, Token cut) {
    const int bits = 64 - __clzll(Token{best_, 0}.Key() - cut.Key());
    return RadixSelect(row_.block, storage_.digit_counts, cut.Key(), bits, k, most,
                       [&](uint64_t floor, auto visit) { ForEachListed(floor, visit); });
  }

  // Sends what a TeamPool starts from.
  template <typename MassOfSpan>
  __device__ void ReportSpans(MassOfSpan mass_of) {
    row_.ForEachOwnSpanBackwards([&](int span, int turn) {
      const float max = kps::WarpBroadcast(max_of_turn_, turn);
      row_.team.WarpSendToAll(&storage_.pool.spans[span], {mass_of(span, max), max});
    });
  }

  template <int N, typename Add>
  __device__ Array<Mass, N> Sum(int span, Add add) const {
    return WarpSumVectors<N, kps::Reuse::kLast>(row_.values, row_.Begin(span), row_.Begin(span + 1),
                                                add);
  }

  // It bears on no token, so it need not be the CPU's.
  __device__ float RawWeight(float logit) const {
    return __saturatef(kps::FastExp2((logit - best_) * kps::kLog2E));
  }

  __device__ Mass SumOfWarps(Mass of_warp) {
    return row_.block.Sum(kps::LaneId() == 0 ? of_warp : 0);
  }

  // Lane i gets the message of block i, or else zeros. A block barrier must come before each call.
  __device__ Message Exchange(const Message& mine, int other_messages = 0) {
    kps::Team& team = row_.team;
    Message* inbox = storage_.inboxes[team.parity()];
    if (kps::WarpId() == 0) team.WarpSendToAll(inbox + team.rank(), mine);
    team.Receive(team.size() + other_messages);
    return kps::LaneId() < team.size() ? inbox[kps::LaneId()] : Message{};
  }

  TeamRow<T>& row_;
  Storage& storage_;
  float max_of_turn_ = NAN;  // in lane i, the maximum of the span that its warp reads in turn i
  float best_ = 0;
  Mass raw_total_ = 0;
  uint32_t part_of_block_ = 0;  // in lane i, the length of block i's list
};

}  // namespace phi::sampling
