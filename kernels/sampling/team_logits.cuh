// A team's passes over a row of logits. Every thread calls every method with the same arguments,
// and gets the same result.
#pragma once

#include "kernels/sampling/logits.h"
#include "kernels/sampling/team_pool.cuh"
#include "phi/primitives/fast_math.cuh"

namespace phi::sampling {

inline constexpr int kMostListed = 2048;

template <typename T>
class TeamLogits {
  static constexpr int kMostBlocks = 16;
  using Message = AlignedVector<uint64_t, 2>;

 public:
  struct Storage {
    union {
      TeamPoolStorage pool;
      alignas(16) uint64_t list[kMostListed + kMostBlocks];  // a block may pad its part
    };
    Message inboxes[2][kMostBlocks];
    uint32_t listed;
  };

  struct Survey {
    float best;
    int best_span;
    float floor;  // at least k tokens reach it, and seldom many more; or else NaN
  };

  __device__ TeamLogits(TeamRow<T>& row, Storage& storage) : row_(row), storage_(storage) {}

  // The first pass, and the first exchange, which also brings `other_messages`. k is 0 for none.
  __device__ Survey Scan(int k, int other_messages) {
    float own_max = NAN;
    uint64_t best = 0;
    row_.ForEachOwnSpan([&](int span) {
      float max = NAN;
      ForEachTile(span, [&](int tile) {
        row_.values.template WarpForEach<kTileDepth<T>>(
            tile, [&](float value, int /*first*/) { max = fmaxf(max, value); });
      });
      own_max = fmaxf(own_max, max);
      best = ::max(best, Token{max, span}.Key());
    });
    const uint32_t floor = k > 0 ? KeyReachedBy(numeric::DivUp(k, row_.team.size()), own_max) : 0;
    const Message heard = Exchange({{row_.block.Max(best), ~floor}}, other_messages);
    const Token top = Token::FromKey(kps::WarpMax(heard[0]));
    best_ = top.value;
    return {top.value, top.index,
            kps::FromOrderKey(~kps::WarpMax(static_cast<uint32_t>(heard[1])))};
  }

  // Counts the tokens that precede `cut`, and lists them in each block as far as there is room.
  __device__ int Gather(Token cut, bool normalises) {
    if (threadIdx.x == 0) storage_.listed = 0;
    __syncthreads();
    uint64_t count = 0;
    Mass raw = 0;
    bool has_room = true;
    row_.ForEachOwnSpan([&](int span) {
      if (normalises) {
        float max = NAN;
        raw += Sum<1>(span, [&](auto& sums, float value, int /*first*/) {
          max = fmaxf(max, value);
          sums[0].Add(RawWeight(value));
        })[0];
        if (kps::WarpBallot(max >= cut.value) == 0) return;
      }
      ForEachTile(span, [&](int tile) {
        row_.values.template WarpForEachIndexed<kTileDepth<T>>(tile, [&](float value, int index) {
          if (!(value >= cut.value) || !Token{value, index}.Precedes(cut)) return;
          ++count;
          if (!has_room) return;
          const uint32_t slot = atomicAdd(&storage_.listed, 1);
          has_room = slot < kMostListed;
          if (has_room) storage_.list[slot] = Token{value, index}.Key();
        });
      });
    });
    if (normalises) raw = SumOfWarps(raw);
    const Message heard = Exchange({{raw, row_.block.Sum(count)}});
    if (normalises) raw_total_ = kps::WarpSum(heard[0]);
    count_of_block_ = static_cast<uint32_t>(heard[1]);
    return static_cast<int>(kps::WarpSum(count_of_block_));
  }

  // After a Gather of at most kMostListed: moves the lists to block 0, where it returns their
  // length with padding. This is the team's last exchange, in which the other blocks receive
  // nothing.
  __device__ int JoinLists() {
    const int rank = row_.team.rank();
    const uint32_t pairs_of_block = (count_of_block_ + 1) / 2;
    const int own = kps::WarpBroadcast(count_of_block_, rank);
    const int pairs = kps::WarpSum(pairs_of_block);
    if (rank == 0) {
      if (threadIdx.x == 0 && own % 2 == 1) storage_.list[own] = 0;
      row_.team.Receive(pairs - (own + 1) / 2);
      __syncthreads();
      return 2 * pairs;
    }
    Message* to = reinterpret_cast<Message*>(storage_.list) +
                  kps::WarpSum(kps::LaneId() < rank ? pairs_of_block : 0);
    for (int i = 2 * threadIdx.x; i < own; i += 2 * blockDim.x)
      row_.team.Send(0, to + i / 2, {{storage_.list[i], i + 1 < own ? storage_.list[i + 1] : 0}});
    return 0;
  }

  // Weighs every token.
  __device__ TeamPool<T, LogitWeights> Weigh(LogitWeights weights, bool normalises) {
    Mass raw = 0;
    row_.ForEachOwnSpan([&](int span) {
      float max = NAN;
      const auto weigh = [&](auto& sums, float value, int /*first*/) {
        max = fmaxf(max, value);
        sums[0].Add(weights(value));
        if constexpr (std::extent_v<std::remove_reference_t<decltype(sums)>> == 2)
          sums[1].Add(RawWeight(value));
      };
      Array<Mass, 2> totals =
          normalises ? Sum<2>(span, weigh) : Array<Mass, 2>{{Sum<1>(span, weigh)[0], 0}};
      raw += totals[1];
      row_.team.WarpSendToAll(&storage_.pool.spans[span], {totals[0], kps::WarpMax(max)});
    });
    const Message heard = Exchange({{SumOfWarps(raw), 0}}, row_.spans.count);
    if (normalises) raw_total_ = kps::WarpSum(heard[0]);
    return {row_, storage_.pool, weights, Token::LastWithValue(-INFINITY)};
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

  template <int N, typename Add>
  __device__ Array<Mass, N> Sum(int span, Add add) const {
    return WarpSumVectors<N>(row_.values, row_.Begin(span), row_.Begin(span + 1), add);
  }

  // It bears on no token, so it need not be the CPU's.
  __device__ float RawWeight(float logit) const {
    return __saturatef(kps::FastExp2((logit - best_) * kps::kLog2E));
  }

  __device__ Mass SumOfWarps(Mass of_warp) {
    return row_.block.Sum(kps::LaneId() == 0 ? of_warp : 0);
  }

  // The leading bits of the largest key that `quota` of the block's threads reach; 0 for none.
  __device__ static uint32_t KeyReachedBy(int quota, float own) {
    const uint32_t own_key = kps::OrderKey(own);
    uint32_t key = 0;
#pragma unroll 1
    for (uint32_t bit = 1U << 31; bit >= 1U << 12; bit /= 2) {
      if (__syncthreads_count(own_key >= (key | bit)) >= quota) key |= bit;
    }
    return key;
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
  float best_ = 0;
  Mass raw_total_ = 0;
  uint32_t count_of_block_ = 0;  // in lane i, that of block i
};

}  // namespace phi::sampling
