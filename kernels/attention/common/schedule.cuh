// The GPU kernels' unit of work, which is some neighbouring queries of one head of one sequence,
// and the order of those jobs. Block b takes numbers b, b + blocks, and so on: one in each round.
#pragma once

#include <algorithm>
#include <numeric>

#include "kernels/attention/attention.h"
#include "phi/common/numeric.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::attention {

struct Job {
  __device__ bool exists() const { return first_query < queries.length; }

  int sequence;
  int head;
  int key_head;
  int first_query;
  TokenRange queries;
  TokenRange keys;
};

template <int kQueries>
class Schedule {
 public:
  // The card holds `resident` blocks at once.
  template <typename T>
  Schedule(const Problem<T>& p, uint32_t resident)
      : tiles_(std::max(numeric::DivUp(p.queries.longest, kQueries), 1)),
        heads_(p.heads),
        heads_per_key_head_(p.heads_per_key_head),
        count_(tiles_.divisor * p.heads * p.batch) {
    uint32_t blocks = std::clamp(count_, 1U, resident);
    const int64_t by_token = (int64_t{p.queries.total} / kQueries + p.batch) * p.heads;
    if (p.queries.offsets != nullptr && 2 * by_token < count_) {
      order_ = Order::kByToken;
      count_ = static_cast<uint32_t>(by_token);
    } else if (p.queries.offsets != nullptr) {
      order_ = Order::kRagged;
      // A head's jobs differ in length, so no block may get the same one of every head.
      while (count_ > resident && std::gcd(blocks, tiles_.divisor) > 1) --blocks;
    } else if (p.is_causal && count_ > resident && tiles_.divisor > 1) {
      order_ = Order::kBalanced;
      const uint32_t pairs_of_rounds = std::max(count_ / (2 * blocks), 1U) - 1;
      paired_rounds_ = 2 * pairs_of_rounds;
      paired_heads_ = 2 * (pairs_of_rounds * blocks / tiles_.divisor);
      last_heads_ = kps::Divider<uint32_t>(p.heads * p.batch - paired_heads_);
      count_ =
          (paired_rounds_ + numeric::DivUp(last_heads_.divisor * tiles_.divisor, blocks)) * blocks;
    }
    blocks_ = kps::Divider<uint32_t>(blocks);
  }

  // Some of the numbers below this may have no job.
  HOSTDEVICE uint32_t count() const { return count_; }
  uint32_t blocks() const { return blocks_.divisor; }

  template <typename T>
  __device__ Job JobOf(const Problem<T>& p, uint32_t number) const {
    if (PHI_UNLIKELY(order_ != Order::kEven)) return UnevenJobOf(p, number);
    Job job = JobAt(ByHead(number));
    job.queries = {0, p.queries.longest};
    job.keys = {0, p.keys.longest};
    return job;
  }

 private:
  // The first two both go ByHead.
  enum class Order : uint8_t { kEven, kRagged, kBalanced, kByToken };

  struct Place {
    uint32_t head;  // counted through all sequences
    uint32_t tile;  // of queries
  };

  __device__ Job JobAt(Place place) const {
    const auto sequence_and_head = heads_.Divmod(place.head);
    return {static_cast<int>(sequence_and_head[0]),
            static_cast<int>(sequence_and_head[1]),
            static_cast<int>(heads_per_key_head_.Div(sequence_and_head[1])),
            static_cast<int>(place.tile) * kQueries,
            {},
            {}};
  }

  template <typename T>
  __device__ Job UnevenJobOf(const Problem<T>& p, uint32_t number) const {
    Job job = JobAt(order_ == Order::kRagged     ? ByHead(number)
                    : order_ == Order::kBalanced ? Balanced(number)
                                                 : ByToken(p, number));
    job.queries = p.queries[job.sequence];
    job.keys = p.keys[job.sequence];
    if (p.IsPaged(job.queries.length, job.keys.length)) job.queries.length = 0;
    return job;
  }

  __device__ Place Nowhere() const { return {0, tiles_.divisor}; }

  // The jobs of a head are neighbours, so that its keys are read from memory once.
  __device__ Place ByHead(uint32_t number) const {
    const auto head_and_tile = tiles_.Divmod(number);
    return {head_and_tile[0], tiles_.divisor - 1 - head_and_tile[1]};
  }

  // Under a causal mask, a later tile takes longer. A block that takes one head's i-th longest goes
  // on to the next head's i-th shortest, so every two rounds cost all blocks the same. The last two
  // to four rounds' jobs are sorted, longest first, and dealt out to and fro.
  __device__ Place Balanced(uint32_t number) const {
    const auto round_and_block = blocks_.Divmod(number);
    const uint32_t round = round_and_block[0], block = round_and_block[1];
    const bool is_odd = round % 2 == 1;
    if (round < paired_rounds_) {
      const auto pair_and_tile = tiles_.Divmod(round / 2 * blocks_.divisor + block);
      if (2 * pair_and_tile[0] >= paired_heads_) return Nowhere();
      return {2 * pair_and_tile[0] + round % 2,
              is_odd ? pair_and_tile[1] : tiles_.divisor - 1 - pair_and_tile[1]};
    }
    const auto rank_and_head = last_heads_.Divmod((round - paired_rounds_) * blocks_.divisor +
                                                  (is_odd ? blocks_.divisor - 1 - block : block));
    if (rank_and_head[0] >= tiles_.divisor) return Nowhere();
    return {paired_heads_ + rank_and_head[1], tiles_.divisor - 1 - rank_and_head[0]};
  }

  // For sequences that are mostly far shorter than the longest. Each gets room for its own tiles
  // and at most one more, at a place that follows from its offset alone.
  template <typename T>
  __device__ Place ByToken(const Problem<T>& p, uint32_t number) const {
    const auto start = [&](uint32_t sequence) {
      return static_cast<uint32_t>(p.queries.UsableOffset(sequence)) / kQueries + sequence;
    };
    const uint32_t room = heads_.Div(number);
    uint32_t low = 0, high = p.batch;
#pragma unroll 1
    while (high - low > 1) {
      const uint32_t middle = (low + high) / 2;
      (start(middle) <= room ? low : high) = middle;
    }
    const uint32_t first = start(low), end = start(high);
    if (room < first || room >= end) return Nowhere();
    const uint32_t index = number - first * heads_.divisor, tiles = end - first;
    return {low * heads_.divisor + index / tiles, tiles - 1 - index % tiles};
  }

  kps::Divider<uint32_t> tiles_;  // of the longest sequence
  kps::Divider<uint32_t> heads_;
  kps::Divider<uint32_t> heads_per_key_head_;
  uint32_t count_;
  Order order_ = Order::kEven;
  kps::Divider<uint32_t> blocks_;
  uint32_t paired_rounds_ = 0;
  uint32_t paired_heads_ = 0;
  kps::Divider<uint32_t> last_heads_;
};

// How many tiles of keys the `count` queries from `first` on need.
template <int kKeys, typename T>
__device__ int KeyTilesFor(const Problem<T>& p, const Job& job, int first, int count) {
  if (first >= job.queries.length) return 0;
  const uint32_t seen = p.KeysSeenBy(first + count - 1, job.queries.length, job.keys.length);
  return static_cast<int>(numeric::DivUp(seen, kKeys));
}

}  // namespace phi::attention
